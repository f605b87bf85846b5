"""How often `twinsim check` is right on the cases in tests/ports, and how long it takes.

python benchmarks/ports.py verdicts    every port on 5 seeds, then right ports on further seeds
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


def cases(group: str) -> dict[Path, dict[str, Any]]:
    files = sorted((TESTS / group).glob("*/case.json"))
    return {file.parent: json.loads(file.read_text(encoding="utf-8")) for file in files}


@app.command()
def verdicts(group: str = "cases", seeds: int = 5, runs: int = 500) -> None:
    """Count verdicts. `runs` is the least number of further runs of right ports."""
    found = cases(group)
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


def seconds(command: list[Any], **variables: str) -> float:
    """The least of three wall times."""
    times = []
    for _ in range(3):
        start = time.perf_counter()
        subprocess.run(command, env=os.environ | variables, check=True, capture_output=True)
        times.append(time.perf_counter() - start)
    return min(times)


@app.command("time")
def time_cases(group: str = "cases") -> None:
    """Time each right port. rpy2 and SciPy live in two Pythons, so a bare start is a sum."""
    python = ensure(RSpec())
    rpy2 = seconds([python, "-c", "import rpy2.robjects"], R_HOME=f"{python.parents[1]}/lib/R")
    scipy = seconds([sys.executable, "-c", "import scipy.stats"])
    second_start = seconds([sys.executable, "-c", "pass"])
    bare, times = rpy2 + scipy - second_start, []
    for folder, case in cases(group).items():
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
