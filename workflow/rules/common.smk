# What each stage hands on. Beside each, the job notes what it turned out to read.
R_ENVIRONMENT = "results/.work/.r/{r}"
SIMULATED_PYTHON = "results/.work/{study}/simulated-python-{shard}-of-{shards}"
SIMULATED_R = "results/.work/{study}/simulated-r-{shard}-of-{shards}"
SUMMARIZED = "results/.work/{study}/summarized"
ROUTINES = "results/.work/{study}/routines"
CHECKED = "results/.work/{study}/checked"
DRAWN = "results/.work/{study}/drawn"
REPORTED = "results/.work/.reported"
REPLICATES = "results/{study}/replicates/replicates.parquet"

# Every stage is the same command. `exec` makes Snakemake the job's parent, so the job ends when
# Snakemake does.
STAGE = (
    "PYTHONHASHSEED=0 exec {params.python:q} -P -m twinsim.workflow.snakemake"
    " {params.job:q} {params.files:q} {threads} > {log:q}"
)


wildcard_constraints:
    study="|".join(map(re.escape, plan.studies)),
    r=r"[0-9a-f]+",
    shard=r"\d+",
    shards=r"\d+",


def files(wildcards, input, output):
    named = dict(input.items())
    return json.dumps(
        {"listed": named.pop("read", []), "input": named, "output": dict(output.items())}
    )


def r_environments(studies):
    return expand(R_ENVIRONMENT, r=sorted({r for study in studies for r in plan.r_of(study)}))


def r_environment(wildcards):
    return r_environments([wildcards.study])


def runs_of(study, languages):
    runs = {"python": SIMULATED_PYTHON, "r": SIMULATED_R}
    paths = [runs[language] for language in languages]
    return expand(paths, study=study, shard=range(plan.shards), shards=plan.shards)


def simulated(wildcards):
    return runs_of(wildcards.study, plan.languages(wildcards.study))


# With `solve`, the first run picks the scenarios, and later jobs learn from it which they are.
def searched(wildcards):
    return simulated(wildcards) if plan[wildcards.study].solve else []


def searched_in_python(wildcards):
    study = plan[wildcards.study]
    return runs_of(wildcards.study, ["python"]) if study.solve and study.python else []


def routines_of(studies):
    return expand(ROUTINES, study=[study for study in studies if plan[study].routines])


def routines_if_any(wildcards):
    return routines_of([wildcards.study])
