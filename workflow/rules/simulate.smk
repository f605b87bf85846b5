rule simulate_python:
    """Compute one shard of a study's replicates in Python, into the store."""
    input:
        r=r_environment,
        read=plan.reads(SIMULATED_PYTHON),
    output:
        made=SIMULATED_PYTHON,
    log:
        "logs/simulate_python/{study}-{shard}-of-{shards}.log",
    priority: 2
    threads: plan.simulation_threads
    resources:
        **plan.resources(runtime=240),
    params:
        **plan.params(SIMULATED_PYTHON),
        language="Python",
    shell:
        python_job(
            "simulate --study {wildcards.study:q} --language {params.language}"
            " --shard {wildcards.shard} --shards {wildcards.shards}"
        )


rule simulate_r:
    """Compute one shard of a study's replicates in R, into the store."""
    input:
        r=r_environment,
        searched=searched_in_python,
        read=plan.reads(SIMULATED_R),
    output:
        made=SIMULATED_R,
    log:
        "logs/simulate_r/{study}-{shard}-of-{shards}.log",
    priority: 1
    threads: plan.simulation_threads
    resources:
        **plan.resources(runtime=240),
    params:
        **plan.params(SIMULATED_R),
        language="R",
    shell:
        python_job(
            "simulate --study {wildcards.study:q} --language {params.language}"
            " --shard {wildcards.shard} --shards {wildcards.shards}"
        )


rule routines:
    """Run a study's whole routines in both languages, and compare them."""
    input:
        r=r_environment,
        read=plan.reads(ROUTINES),
    output:
        made=ROUTINES,
    log:
        "logs/routines/{study}.log",
    # Long and on one core, so it starts before the short jobs that can run beside it.
    priority: 3
    resources:
        **plan.resources(),
    params:
        **plan.params(ROUTINES),
    shell:
        python_job("routines --study {wildcards.study:q}")
