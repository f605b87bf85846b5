# Results are marked `update`, so that Snakemake does not delete one that the user has edited.
rule summarize:
    """Turn a study's stored results into its tables."""
    input:
        simulated=simulated,
        searched=searched,
        read=plan.reads(SUMMARIZED),
    output:
        made=SUMMARIZED,
        summary=report(
            update("results/{study}/summary.csv"),
            caption="../report/summary.rst",
            category="{study}",
            subcategory="Tables",
            labels={"table": "summary"},
        ),
        messages=update("results/{study}/messages.csv"),
        study=update("results/{study}/study.json"),
        replicates=update(REPLICATES),
    log:
        "logs/summarize/{study}.log",
    resources:
        **plan.resources(),
    params:
        **plan.params(SUMMARIZED),
    shell:
        python_job("summarize --study {wildcards.study:q}")


# Lets the solutions be named as a target. The rule above has already put them in their place.
rule solved:
    input:
        SUMMARIZED,
    output:
        update("results/{study}/solved.csv"),
    log:
        "logs/solved/{study}.log",
    localrule: True
    shell:
        "ls {output:q} > {log:q} 2>&1 || {{ echo 'The study has no solve in its config.' >&2; exit 1; }}"
