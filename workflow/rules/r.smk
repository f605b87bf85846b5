rule r_environment:
    input:
        read=plan.reads(R_ENVIRONMENT),
    output:
        made=R_ENVIRONMENT,
    log:
        "logs/r_environment/{r}.log",
    # Compute nodes often have no network.
    localrule: True
    params:
        python=sys.executable,
        job=plan.job("r_environment", R_ENVIRONMENT),
        files=files,
    shell:
        STAGE
