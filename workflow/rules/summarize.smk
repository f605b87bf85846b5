rule summarize:
    input:
        simulated,
        request=plan.request("summarize"),
    output:
        summary=report(
            "results/{study}/summary.csv",
            caption="../report/summary.rst",
            category="{study}",
            subcategory="Tables",
            labels={"table": "summary"},
        ),
        messages="results/{study}/messages.csv",
        replicates="results/{study}/replicates/replicates.parquet",
    log:
        "logs/summarize/{study}.log",
    params:
        python=plan.python,
    shell:
        STAGE
