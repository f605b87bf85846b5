# What each job hands on to later ones. Beside each, the job notes what it turned out to read.
R_ENVIRONMENT = "results/.work/.r/{r}"
SIMULATED_PYTHON = "results/.work/{study}/simulated-python-{shard}-of-{shards}"
SIMULATED_R = "results/.work/{study}/simulated-r-{shard}-of-{shards}"
SUMMARIZED = "results/.work/{study}/summarized"
ROUTINES = "results/.work/{study}/routines"
CHECKED = "results/.work/{study}/checked"
DRAWN = "results/.work/{study}/drawn"
REPORTED = "results/.work/.reported"
REPLICATES = "results/{study}/replicates/replicates.parquet"


wildcard_constraints:
    study="|".join(map(re.escape, plan.studies)),
    r=r"[0-9a-f]+",
    shard=r"\d+",
    shards=r"\d+",


def python_job(words):
    """Return the command that runs a job, whose first word names a module of twinsim.workflow.jobs.

    The params come from `plan.params`. With `exec`, Snakemake is the job's parent, so the job ends
    when Snakemake does.
    """
    return (
        "PYTHONHASHSEED=0 exec {params.python:q} -P -m twinsim.workflow.jobs "
        + words
        + " --threads {threads} --files {params.files:q} --build {params.build:q}"
        + " --state {params.state:q} --settings {params.settings:q} > {log:q}"
    )


def r_environments(studies):
    return expand(R_ENVIRONMENT, r=plan.r_environments(studies))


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
    return runs_of(wildcards.study, ["python"]) if study.solve and study.uses("python") else []


def routines_of(studies):
    return expand(ROUTINES, study=[study for study in studies if plan[study].routines])


def routines_if_any(wildcards):
    return routines_of([wildcards.study])


# Only comparisons with R use more than one core.
def crosscheck_threads(wildcards):
    return plan.threads(wildcards) if plan[wildcards.study].uses("r") else 1


# Only the full set of standard figures is worth drawing on more than one core.
def figure_threads(wildcards):
    return plan.threads(wildcards) if plan[wildcards.study].figures is None else 1
