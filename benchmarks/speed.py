"""Times twinsim beside its peers, as whole processes on the same work, and prints the ratios.

    python benchmarks/speed.py [--repeats 3] [CASE ...]

All cases take about 25 minutes on two cores. Each time is the best of its repeats, which alternate
between the contenders so that a busy spell slows them alike.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import chdir
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from twinsim.bundled import ROOT
from twinsim.r.environment import RSpec, ensure

WORK = Path(__file__).resolve().parent / "work"
PYTHON = sys.executable
TWINSIM, SNAKEMAKE = (Path(PYTHON).with_name(name) for name in ("twinsim", "snakemake"))
POISSON = {"theta": {"from": 0.1, "to": 10, "by": 0.1}, "n": [5, 50]}


@dataclass
class Contender:
    name: str
    command: list[Any]
    fresh: bool = True  # whether each repeat starts without results
    once: bool = False  # too slow to repeat


def rscript(*packages: str) -> list[Any]:
    return [ensure(RSpec(packages)).with_name("Rscript"), "--vanilla"]


def interfaces(label: str, *studies: dict[str, Any]) -> Iterator[Contender]:
    """Simulating and summarizing through the API and through the workflow."""
    calls = [f"twinsim.run({s['file']!r}, {s['grid']}, {s['reps']}).summary" for s in studies]
    yield Contender(f"{label}twinsim.run()", [PYTHON, "-c", "; ".join(["import twinsim", *calls])])
    config = {
        f"s{i}": {"r" if s["file"].endswith("R") else "python": s["file"]}
        | {"grid": s["grid"], "reps": s["reps"]}
        for i, s in enumerate(studies)
    }
    file = Path(f"config{len(list(Path().glob('*.json')))}.json")
    file.write_text(json.dumps({"studies": config}))
    targets = [f"results/{name}/summary.csv" for name in config]
    yield Contender(f"{label}twinsim run", [TWINSIM, "run", file, *targets])


def study(file: str, grid: dict[str, Any], reps: int) -> dict[str, Any]:
    return {"file": str(WORK / file), "grid": grid, "reps": reps}


def poisson(reps: int = 100_000) -> Iterator[Contender]:
    yield Contender("NumPy script", [PYTHON, WORK / "poisson_numpy.py", reps])
    yield Contender("vectorized R", [*rscript(), WORK / "poisson_vectorized.R", reps])
    yield from interfaces("", study("poisson_blocks.py", POISSON, reps))


def poisson_small() -> Iterator[Contender]:
    return poisson(10_000)


def james_stein() -> Iterator[Contender]:
    yield Contender("NumPy script", [PYTHON, WORK / "stein_numpy.py"])
    yield from interfaces(
        "", *(study("stein_blocks.py", {"N": N}, 5 * 10**8 // N) for N in (5, 50))
    )


def per_replicate() -> Iterator[Contender]:
    yield Contender("SimDesign", [*rscript("SimDesign"), WORK / "poisson_simdesign.R"], once=True)
    yield from interfaces("Python, ", study("poisson_each.py", POISSON, 10_000))
    yield from interfaces("R alone, ", study("poisson_each.R", POISSON, 10_000))


def slow_r(reps: int = 6000) -> Iterator[Contender]:
    script = [WORK / "logistic_mclapply.R", WORK / "logistic_each.R", reps]
    yield Contender("mclapply", [*rscript(), *script])
    yield from interfaces("", study("logistic_each.R", {"n": [80, 200, 500]}, reps))


def loop_script(reps: int = 14_000) -> Iterator[Contender]:
    script = WORK / "logistic_script.R"
    yield Contender("mclapply", [*rscript(), script, reps])
    keys = {"script": str(script), "script_args": [reps], "truth": 1, "reps": reps}
    keys |= {"grid": {"n": [80, 200, 500]}}
    keys |= {"methods": {"one": {"by": "model", "outputs": {"estimate": "b"}}}}
    call = f"import twinsim; twinsim.run(**{keys!r}).summary"
    yield Contender("twinsim.run()", [PYTHON, "-c", call])


def nothing_to_do() -> Iterator[Contender]:
    Path("trivial.smk").write_text('rule all:\n    output: "a"\n    shell: "touch a"\n')
    commands = {
        "trivial Snakefile": [SNAKEMAKE, "-s", "trivial.smk", "--cores", "all"],
        "snakemake": [SNAKEMAKE, "-s", ROOT / "Snakefile", "--cores", "all"],
        "twinsim run": [TWINSIM, "run"],
    }
    for name, command in commands.items():
        seconds(command)
        yield Contender(name, command, fresh=False)


def summarize() -> Iterator[Contender]:
    rng = np.random.default_rng(1)
    levels = {"n": range(10), "replicate": range(25_000), "method": list("abcd")}
    table = pd.MultiIndex.from_product(levels.values(), names=list(levels)).to_frame()
    table = table.assign(estimate=rng.normal(1, 0.3, 10**6), se=rng.gamma(30, 0.01, 10**6))
    table.to_csv("rows.csv", index=False)
    yield Contender("R script", [*rscript(), WORK / "summarize.R", "rows.csv"])
    options = ["--estimate", "estimate", "--true", 1, "--se", "se", "--method", "method"]
    yield Contender("twinsim summarize", [TWINSIM, "summarize", "rows.csv", *options, "--by", "n"])


CASES: list[Callable[[], Iterator[Contender]]] = [
    poisson,
    poisson_small,
    james_stein,
    per_replicate,
    slow_r,
    loop_script,
    nothing_to_do,
    summarize,
]


def seconds(command: list[Any]) -> float:
    # SimDesign's workers look for Rscript on the PATH.
    path = os.pathsep.join([str(Path(command[0]).parent), os.environ["PATH"]])
    began = time.perf_counter()
    done = subprocess.run(
        list(map(str, command)), capture_output=True, env=os.environ | {"PATH": path}
    )
    if done.returncode:
        sys.exit(done.stderr.decode())
    return time.perf_counter() - began


def race(case: Callable[[], Iterator[Contender]], repeats: int) -> None:
    contenders = list(case())
    times: dict[str, list[float]] = {contender.name: [] for contender in contenders}
    for repeat in range(repeats):
        for contender in contenders:
            if contender.fresh:
                for folder in ("results", ".snakemake"):
                    shutil.rmtree(folder, ignore_errors=True)
            if not (contender.once and repeat):
                times[contender.name].append(seconds(contender.command))
    baseline = min(times[contenders[0].name])
    for name, taken in times.items():
        print(
            f"| {case.__name__} | {name} | {min(taken):.2f} | {baseline / min(taken):.2f} |",
            flush=True,
        )


def main() -> None:
    cases = {case.__name__: case for case in CASES}
    parser = argparse.ArgumentParser(description=__doc__, epilog=f"Cases: {', '.join(cases)}")
    parser.add_argument("case", nargs="*", default=list(cases))
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    print("| work | contender | seconds | times as fast as the first |\n| --- | --- | --- | --- |")
    for name in arguments.case:
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            race(cases[name], arguments.repeats)


if __name__ == "__main__":
    main()
