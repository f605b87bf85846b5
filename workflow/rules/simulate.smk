rule simulate_python:
    input:
        r_environment,
        request=plan.request("simulate", language="python"),
    output:
        "results/.work/{study}/simulated-python-{shard}",
    log:
        "logs/simulate_python/{study}-{shard}.log",
    priority: 1
    threads: plan.threads("python")
    params:
        python=plan.python,
    shell:
        STAGE


rule simulate_r:
    input:
        r_environment,
        request=plan.request("simulate", language="r"),
    output:
        "results/.work/{study}/simulated-r-{shard}",
    log:
        "logs/simulate_r/{study}-{shard}.log",
    priority: 1
    threads: plan.threads("r")
    params:
        python=plan.python,
    shell:
        STAGE


rule routines:
    input:
        r_environment,
        request=plan.request("routines"),
    output:
        "results/.work/{study}/routines",
    log:
        "logs/routines/{study}.log",
    # Long and on one core, so it starts before the short jobs that can run beside it.
    priority: 1
    params:
        python=plan.python,
    shell:
        STAGE
