# Every stage is the same command: its request says what to do. `exec` makes Snakemake the job's
# parent, so the job ends when Snakemake does.
STAGE = (
    "TWINSIM_CORES={threads} PYTHONHASHSEED=0 exec {params.python:q} -P -m twinsim.stages"
    " {input.request:q} {log:q} > {log:q}"
)


wildcard_constraints:
    study="|".join(map(re.escape, plan.studies)),
    shard=r"\d+",


def r_environment(wildcards):
    return expand("results/.work/.r/{r}", r=plan.r_of(wildcards.study))


def simulated(wildcards):
    return expand(
        "results/.work/{study}/simulated-{language}-{shard}",
        study=wildcards.study,
        language=plan.languages(wildcards.study),
        shard=plan.shards(wildcards.study),
    )


def routines_if_any(wildcards):
    return [f"results/.work/{wildcards.study}/routines"] * bool(plan[wildcards.study].routines)


def results_of(studies):
    return expand(["results/{study}/crosscheck.csv", "results/.work/{study}/drawn"], study=studies)
