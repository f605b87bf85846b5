rule r_environment:
    """Install R with one set of packages, and record their versions."""
    input:
        read=plan.reads(R_ENVIRONMENT),
    output:
        made=R_ENVIRONMENT,
    log:
        "logs/r_environment/{r}.log",
    # Compute nodes often have no network.
    localrule: True
    params:
        **plan.params(R_ENVIRONMENT),
    shell:
        python_job("r_environment --environment {wildcards.r}")
