"""How often `twinsim check` is right on the cases in tests/ports, and how long it takes.

python benchmarks/ports.py verdicts    every port on 5 seeds, then right ports on further seeds
python benchmarks/ports.py alarms      false `differs` among right ports whose draws do not pair
python benchmarks/ports.py time        each case as a whole process, against a bare start
"""

import json
import os
import statistics
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path
from typing import Any

import typer

from twinsim.ports import check
from twinsim.r.environment import RSpec, ensure
from twinsim.r.session import RSession

TESTS = Path(__file__).resolve().parents[1] / "tests" / "ports"
app = typer.Typer(add_completion=False, help=__doc__)


def cases() -> dict[Path, dict[str, Any]]:
    files = sorted((TESTS / "cases").glob("*/case.json"))
    return {file.parent: json.loads(file.read_text(encoding="utf-8")) for file in files}


@app.command()
def verdicts(seeds: int = 5, runs: int = 500) -> None:
    """Count verdicts. `runs` is the least number of further runs of right ports."""
    found = cases()
    further = range(101, 101 + -(-runs // len(found)))
    counts: Counter[tuple[str, str, str]] = Counter()
    with RSession() as session:
        for seed in [*range(1, seeds + 1), *further]:
            for folder, case in found.items():
                for port in ["port.py", *(() if seed in further else case["faults"])]:
                    result = check(
                        folder / "routine.R",
                        folder / port,
                        case["function"],
                        case["args"],
                        seed=seed,
                        tolerance=case.get("tolerance", 1e-9),
                        session=session,
                    )
                    expected = case["port"] if port == "port.py" else "differs"
                    counts["further" if seed in further else "first", expected, result.verdict] += 1
                    if result.verdict != expected:
                        print(f"Expected {expected}. {result.as_text()}", flush=True)
            print(f"seed {seed} done", file=sys.stderr, flush=True)
    print("seeds    expected    got         runs")
    for (which, expected, got), count in sorted(counts.items()):
        print(f"{which:9}{expected:12}{got:12}{count}")


# Right ports that take another route to R's law. Only for these is a false `differs` by chance.
OTHER_ROUTES = {
    "rnorm(20)": "-rng.normal(size=20)",
    "mean(rcauchy(9))": "rng.normal() / rng.normal()",
    "rexp(9) - rexp(9)": "rng.laplace(size=9)",
    "mean(rbinom(20, 1, 0.3))": "(rng.random(20) < 0.3).mean()",
    "sum(rbinom(5, 9, 0.3))": "45 - rng.binomial(9, 0.7, 5).sum()",
    "sum(rpois(3, 4)) / 7": "rng.poisson(12) / 7",
    "rchisq(1, 4)": "rng.chisquare(2, 2).sum()",
    "x <- sample(5, 6, TRUE) / 10; mean(x) - 0.3": "(rng.integers(0, 10, 6) % 5 / 10).mean() - 0.2",
    "cumsum(runif(12) - 0.5)": "np.cumsum(0.5 - rng.random(12))",
    "x <- rnorm(9); c(max(x), mean(x - mean(x)))": "[-rng.normal(size=9).min(), 0]",
}


@app.command()
def alarms(seeds: int = 100, calls: int = 120) -> None:
    """Each port on so many seeds."""
    counts = Counter[str]()
    with RSession() as session:
        for seed in range(1, seeds + 1):
            for r, python in OTHER_ROUTES.items():
                result = check(r_expr=r, py_expr=python, seed=seed, calls=calls, session=session)
                counts[result.verdict] += 1
                if result.verdict != "consistent":
                    print(result.as_text(), flush=True)
            print(f"seed {seed}: {dict(counts)}", file=sys.stderr, flush=True)
    print(dict(counts))


def seconds(command: list[Any], **variables: str) -> float:
    """The least of three wall times."""
    times = []
    for _ in range(3):
        start = time.perf_counter()
        subprocess.run(command, env=os.environ | variables, check=True, capture_output=True)
        times.append(time.perf_counter() - start)
    return min(times)


@app.command("time")
def time_cases() -> None:
    """Time each right port. rpy2 and SciPy live in two Pythons, so a bare start is a sum."""
    python = ensure(RSpec())
    rpy2 = seconds([python, "-c", "import rpy2.robjects"], R_HOME=f"{python.parents[1]}/lib/R")
    scipy = seconds([sys.executable, "-c", "import scipy.stats"])
    second_start = seconds([sys.executable, "-c", "pass"])
    bare, times = rpy2 + scipy - second_start, []
    for folder, case in cases().items():
        command = [
            sys.executable,
            "-m",
            "twinsim",
            "check",
            folder / "routine.R",
            folder / "port.py",
        ]
        command += ["--tolerance", str(case.get("tolerance", 1e-9)), "--args"]
        times.append(seconds(command + [f"{k}={json.dumps(x)}" for k, x in case["args"].items()]))
        print(f"{folder.name:22}{times[-1]:6.2f} s", flush=True)
    median = statistics.median(times)
    print(f"bare start {bare:.2f} s (rpy2 {rpy2:.2f}, SciPy {scipy:.2f})")
    print(f"median {median:.2f} s, {median / bare:.2f} times the bare start")


if __name__ == "__main__":
    app()
