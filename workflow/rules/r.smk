rule r_environment:
    input:
        request=plan.request("r_environment"),
    output:
        "results/.work/.r/{r}",
    log:
        "logs/r_environment/{r}.log",
    # Compute nodes often have no network.
    localrule: True
    params:
        python=plan.python,
    shell:
        STAGE
