rule simulate_python:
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
        python=sys.executable,
        job=plan.job("simulate", SIMULATED_PYTHON, language="python"),
        files=files,
    shell:
        STAGE


rule simulate_r:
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
        python=sys.executable,
        job=plan.job("simulate", SIMULATED_R, language="r"),
        files=files,
    shell:
        STAGE


rule routines:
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
        python=sys.executable,
        job=plan.job("routines", ROUTINES),
        files=files,
    shell:
        STAGE
