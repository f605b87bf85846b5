rule crosscheck:
    """Check a study's results against R and against theory."""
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
    threads: crosscheck_threads
    resources:
        **plan.resources(),
    params:
        **plan.params(CHECKED),
    shell:
        python_job("crosscheck --study {wildcards.study:q}")
