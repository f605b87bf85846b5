# twinsim: simulate in Python and R, summarize, cross-check, draw and report.

import re
from pathlib import Path

from twinsim.workflow.snakemake.plan import Plan

plan = Plan(workflow, config, Path(workflow.snakefile).parent / "config" / "config.yaml")


report: "workflow/report/workflow.rst"


include: "workflow/rules/common.smk"
include: "workflow/rules/r.smk"
include: "workflow/rules/simulate.smk"
include: "workflow/rules/summarize.smk"
include: "workflow/rules/crosscheck.smk"
include: "workflow/rules/figures.smk"
include: "workflow/rules/report.smk"


rule all:
    default_target: True
    input:
        rules.report.output,
        rules.verdict.output,


include: "workflow/rules/studies.smk"


onstart:
    plan.session.before_first_job()
