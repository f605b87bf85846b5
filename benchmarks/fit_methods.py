"""Times methods with no code beside the same calls in R's `mclapply`, and prints the ratios.

    python benchmarks/fit_methods.py [slopes] [clusters] [logistic] [pandas]

Each is timed as a whole process on two cores. R runs only a share of the replicates: its time is
extended along the line through that run and one with a tenth as many, so start-up counts once.
The API is timed up to its summary. The workflow builds the report, with R's check of the fits.
"""

import json
import os
import sys
import tempfile
from contextlib import chdir
from pathlib import Path
from typing import Any, NamedTuple

from speed import PYTHON, TWINSIM, WORK, rscript, seconds

DRAWS = WORK / "fit_draws.R"


class Case(NamedTuple):
    draw: str  # its name in R
    calls: list[str]
    term: str
    reps: int
    reps_in_r: int
    python: Path | None = None  # which draws in place of R


TWO_GLMS = ["glm(y ~ age + arm, binomial)", "glm(y ~ arm, binomial)"]
CASES = {
    "slopes": Case("slopes", ["lmer(y ~ t * arm + (t | id))"], "t:arm", 20_000, 400),
    "clusters": Case("clusters", ["glmer(y ~ arm + (1 | id), binomial)"], "arm", 20_000, 150),
    "logistic": Case("logistic", TWO_GLMS, "arm", 60_000, 3000),
    "pandas": Case("logistic", TWO_GLMS, "arm", 60_000, 3000, WORK / "fit_pandas.py"),
}


def seconds_in_r(case: Case) -> float:
    def timed(reps: int) -> float:
        script = WORK / "fit_mclapply.R"
        return seconds([*rscript("lmerTest"), script, DRAWS, case.draw, reps, *case.calls])

    fewer = case.reps_in_r // 10
    few, many = timed(fewer), timed(case.reps_in_r)
    return many + (many - few) * (case.reps - case.reps_in_r) / (case.reps_in_r - fewer)


def seconds_in_twinsim(case: Case) -> tuple[float, float]:
    """Return the times of the API and of the workflow."""
    methods = {f"m{i}": {"fit": call, "term": case.term} for i, call in enumerate(case.calls)}
    keys: dict[str, Any] = {"reps": case.reps, "methods": methods}
    keys |= {} if case.python else {"draw": case.draw}
    file = str(case.python or DRAWS)
    call = f"import twinsim; twinsim.run({file!r}, cores=2, **{keys!r}).summary"
    through_api = min(seconds([PYTHON, "-c", call]) for _ in range(2))
    study = keys | {"python" if case.python else "r": file}
    Path("config.yaml").write_text(json.dumps({"studies": {"s": study}}))
    return through_api, seconds([TWINSIM, "run"])


def main() -> None:
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # R's workers would otherwise compete for the cores.
    print("| work | mclapply | twinsim.run() | twinsim run |\n" + "| --- " * 4 + "|")
    for name in sys.argv[1:] or CASES:
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            theirs = seconds_in_r(CASES[name])
            ours = [f"{t:.1f} s, {theirs / t:.1f} times" for t in seconds_in_twinsim(CASES[name])]
        print(f"| {name} | about {theirs:.0f} s | {' | '.join(ours)} |", flush=True)


if __name__ == "__main__":
    main()
