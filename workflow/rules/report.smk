rule report:
    """Write the report and the manifest of all studies."""
    input:
        summarized=expand(SUMMARIZED, study=plan.studies),
        replicates=expand(REPLICATES, study=plan.studies),
        routines=routines_of(plan.studies),
        checked=expand(CHECKED, study=plan.studies),
        drawn=expand(DRAWN, study=plan.studies),
        r=r_environments(plan.studies),
        read=plan.reads(REPORTED),
    output:
        made=REPORTED,
        page=report(update("results/report.html"), caption="../report/page.rst", category="Report"),
        manifest=report(
            update("results/manifest.json"), caption="../report/manifest.rst", category="Report"
        ),
        closing="results/.work/closing.txt",
        verdict="results/.work/verdict",
    log:
        "logs/report/report.log",
    resources:
        **plan.resources(),
    params:
        **plan.params(REPORTED),
    shell:
        python_job("report")


# Fails the build, once the evidence is safe, and again on every run until the checks pass.
rule verdict:
    input:
        rules.report.output.verdict,
    output:
        "results/.work/agreed",
    log:
        "logs/report/verdict.log",
    localrule: True
    shell:
        "cat {input:q} > {log:q} && grep agrees {input:q} > {output:q}"
