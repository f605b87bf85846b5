"""Ten SimDesign scripts, run by SimDesign and, unchanged, by twinsim.

Each difference is divided by its Monte Carlo error, which is twinsim's own times the root of 2.
Exits with 1 if the two give other values, if any differs by more than chance allows at 1% over all
of them, or if the differences are not about as large as the errors say.
"""

import io
import math
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import NormalDist

import numpy as np
import pandas as pd

import twinsim
from twinsim.r.environment import RSpec, ensure

SCRIPTS = sorted((Path(__file__).parent / "simdesign").glob("*.R"))
# Each script leaves its table in `res`.
BY_SIMDESIGN = """
set.seed(1)
invisible(capture.output(source(commandArgs(TRUE))))
names <- attr(res, "design_names")$sim
write.csv(as.data.frame(res)[names], row.names = FALSE)
"""


def by_simdesign(script: Path) -> pd.DataFrame:
    rscript = ensure(RSpec(("SimDesign",))).with_name("Rscript")
    with tempfile.TemporaryDirectory() as folder:
        command = [rscript, "-e", BY_SIMDESIGN.strip().replace("\n", "; "), script]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return pd.read_csv(io.StringIO(done.stdout))


def differences(script: Path) -> list[float]:
    results, theirs = twinsim.run(simdesign=script, cores=1), by_simdesign(script)
    ours, grid = results.summary, results.about.grid
    rows = (
        pd.factorize(ours[grid].astype(str).agg(" ".join, axis=1))[0] if grid else [0] * len(ours)
    )
    if len(ours) != theirs.notna().sum().sum():
        sys.exit(f"{script.name}: the two give other values.\n{ours}\n{theirs}")
    found = []
    for row, each in zip(rows, ours.itertuples(), strict=True):
        gap = each.value - theirs.loc[row, each.measure]
        if each.mcse or abs(gap) > 1e-12:  # A constant, such as a ratio to itself, tests nothing.
            found.append(gap / (math.sqrt(2) * each.mcse) if each.mcse else math.inf)
    return found


print("| script | values | largest difference, in errors |\n| --- | --- | --- |")
every: list[float] = []
for script in SCRIPTS:
    every += (found := differences(script))
    print(f"| `{script.name}` | {len(found)} | {np.abs(found).max():.1f} |", flush=True)
limit, spread = -NormalDist().inv_cdf(0.005 / len(every)), math.sqrt(np.mean(np.square(every)))
print(f"{len(every)} values: root mean square {spread:.2f}; the limit for each is {limit:.1f}.")
sys.exit(not (np.abs(every).max() < limit and 0.7 < spread < 1.3))
