rule crosscheck:
    input:
        summarized=SUMMARIZED,
        searched=searched,
        routines=routines_if_any,
        read=plan.reads(CHECKED),
    output:
        made=CHECKED,
        crosscheck=report(
            update("results/{study}/crosscheck.csv"),
            caption="../report/crosscheck.rst",
            category="{study}",
            subcategory="Tables",
            labels={"table": "cross-check"},
        ),
        checked=update("results/{study}/checked.json"),
    log:
        "logs/crosscheck/{study}.log",
    threads: lambda wildcards: plan.threads(wildcards) if plan[wildcards.study].r else 1
    resources:
        **plan.resources(),
    params:
        python=sys.executable,
        job=plan.job("crosscheck", CHECKED),
        files=files,
    shell:
        STAGE
