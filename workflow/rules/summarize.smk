# Results are marked `update`, so that Snakemake does not delete one that the user has edited.
rule summarize:
    input:
        simulated=simulated,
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
        python=sys.executable,
        job=plan.job("summarize", SUMMARIZED),
        files=files,
    shell:
        STAGE
