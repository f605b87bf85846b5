rule crosscheck:
    input:
        rules.summarize.output,
        routines_if_any,
        request=plan.request("crosscheck"),
    output:
        report(
            "results/{study}/crosscheck.csv",
            caption="../report/crosscheck.rst",
            category="{study}",
            subcategory="Tables",
            labels={"table": "cross-check"},
        ),
    log:
        "logs/crosscheck/{study}.log",
    threads: plan.threads("r")
    params:
        python=plan.python,
    shell:
        STAGE
