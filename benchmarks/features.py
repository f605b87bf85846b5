"""The CPU time of each feature for ports, solving and tables, on a small input and a large one.

    python benchmarks/features.py [FEATURE ...]

Each time is that of a whole process and its R, on one core. All take about three minutes.
"""

import resource
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import chdir
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from speed import rscript

STUDY = """
import twinsim
study = twinsim.Study()
study.estimand(lambda d: d)

@study.method(vectorized=True)
def m(rng, reps, n, d):
    return {"estimate": rng.normal(d, n**-0.5, reps), "se": n**-0.5}
"""
MEASURE = """
@study.measure
def iqr(results):
    return results["estimate"].quantile(0.75) - results["estimate"].quantile(0.25)
"""
SUMMARY = "--estimate b_1 b_2 --se se_1 se_2 --true 0.5 --by n"


def twinsim(words: str) -> list[str]:
    return [sys.executable, "-m", "twinsim", *shlex.split(words)]


def python(code: str) -> list[str]:
    return [sys.executable, "-c", code]


def table(rows: int) -> pd.DataFrame:
    """Wide, with a missing value."""
    rng = np.random.default_rng(1)
    columns = {name: rng.random(rows).round(6) for name in ("b_1", "b_2", "se_1", "se_2")}
    frame = pd.DataFrame({"n": 10 + np.arange(rows) % 10} | columns)
    frame.loc[3, "b_2"] = np.nan
    return frame


def vector(size: int) -> list[str]:
    code = "--r 'cumsum(x) / sd(x)' --py 'x.cumsum() / x.std(ddof=1)'"
    return twinsim(f"check {code} --args 'x=py:np.linspace(1, 2, {size})'")


def frame(rows: int) -> list[str]:
    table(rows).assign(g=lambda d: "g" + d.n.astype(str)).to_csv("d.csv", index=False)
    code = "--r 'transform(d, z = b_1 / se_1)' --py 'd.assign(z=d.b_1 / d.se_1)'"
    return twinsim(f"check {code} --args d=@d.csv")


def explore(size: int) -> list[str]:
    code = "--r 'median(x)' --py 'np.median(x)' --explore"
    return twinsim(f"check {code} --args 'x=py:np.linspace(1, 2, {size})'")


def record(draws: int) -> list[str]:
    return twinsim(f"check --r 'mean(rnorm(n))' --args n={draws} --record r{draws}.json")


def recorded(draws: int) -> list[str]:
    if not Path(f"r{draws}.json").exists():
        seconds(record(draws))
    return twinsim(f"check r{draws}.json --py 'rng.normal(size=n).mean()'")


def listed(checks: int) -> list[str]:
    line = "- {r_expr: 'sum(x) * %d', py_expr: 'x.sum() * %d', args: {x: [1, 2, 4]}}\n"
    Path("ports.yaml").write_text("".join(line % (k, k) for k in range(1, checks + 1)))
    return twinsim("check ports.yaml")


def generator(draws: int) -> list[str]:
    return python(f"import twinsim; twinsim.RGenerator(1).normal(size={draws})")


def generator_loop(calls: int) -> list[str]:
    loop = f"[rng.normal() for _ in range({calls})]"
    return python(f"import twinsim; rng = twinsim.RGenerator(1); {loop}")


def run(arguments: str, more: str = "") -> list[str]:
    Path("s.py").write_text(STUDY + more)
    return python(f"import twinsim; twinsim.run('s.py', {arguments}, cores=1).summary")


def solve(reps: int) -> list[str]:
    goal = {"for": "n", "between": [5, 200], "rejection": 0.8}
    return run(f"{{'d': [0.5]}}, {reps}, solve={goal}")


def measure(reps: int) -> list[str]:
    return run(f"{{'n': [5, 50], 'd': [0.5]}}, {reps}, keep={reps}", MEASURE)


def design(rows: int) -> list[str]:
    pd.DataFrame({"n": 5 + np.arange(rows), "d": 0.5}).to_csv("design.csv", index=False)
    return run("reps=100, scenarios='design.csv'")


def load(reps: int) -> list[str]:
    Path("s.py").write_text(STUDY)
    study = f"python: s.py, grid: {{n: [5, 50], d: [0.5]}}, reps: {reps}, keep: {reps}"
    Path("config.yaml").write_text(f"studies: {{s: {{{study}, figures: []}}}}")
    seconds(twinsim("run --cores 1 results/s/summary.csv"))
    return python("import twinsim; twinsim.load('results/s').replicates")


def summarize(suffix: str) -> Callable[[int], list[str]]:
    def command(rows: int) -> list[str]:
        table(rows).to_csv("t.csv", index=False)
        if suffix == "dta":
            table(rows).to_stata("t.dta", write_index=False)
        elif suffix == "xlsx":
            table(rows).to_excel("t.xlsx", index=False)
        elif suffix == "rda":
            seconds([*rscript(), "-e", "runs <- read.csv('t.csv'); save(runs, file = 't.rda')"])
        return twinsim(f"summarize t.{suffix} {SUMMARY}")

    return command


class Feature(NamedTuple):
    prepared: Callable[[int], list[str]]  # writes the inputs, and gives the command to time
    unit: str
    sizes: tuple[int, int]


FEATURES = {
    "check": Feature(vector, "elements", (10, 10**6)),
    "check_frame": Feature(frame, "rows", (10, 100_000)),
    "explore": Feature(explore, "elements", (10, 10_000)),
    "record": Feature(record, "draws", (10, 100_000)),
    "recorded": Feature(recorded, "draws", (10, 100_000)),
    "ports.yaml": Feature(listed, "checks", (2, 200)),
    "RGenerator": Feature(generator, "draws", (10, 10**7)),
    "RGenerator_loop": Feature(generator_loop, "calls", (10, 10_000)),
    "solve": Feature(solve, "replicates", (1000, 10**7)),
    "own_measure": Feature(measure, "replicates", (100, 100_000)),
    "design": Feature(design, "rows", (5, 5000)),
    "load": Feature(load, "replicates", (100, 10**6)),
} | {
    suffix: Feature(summarize(suffix), "rows", (100, 200_000))
    for suffix in ("csv", "dta", "rda", "xlsx")
}


def seconds(command: list[str]) -> float:
    def used() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    before = used()
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(f"{shlex.join(map(str, command))}\n{done.stdout}{done.stderr}")
    return used() - before


def main(names: list[str]) -> None:
    if not set(names) <= set(FEATURES):
        sys.exit(f"{__doc__}\nFeatures: {', '.join(FEATURES)}")
    print("| feature | small | seconds | large | seconds |\n| --- | --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        for name in names or FEATURES:
            prepared, unit, sizes = FEATURES[name]
            cells = (f"{size:,} {unit} | {seconds(prepared(size)):.1f}" for size in sizes)
            print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
