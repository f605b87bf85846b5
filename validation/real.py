"""Builds the studies in real/ to a report, and compares their measures with plain loops.

Needs scikit-learn. Exits with 1 if a measure is over 4 Monte Carlo errors from the plain loop's.
"""

import inspect
import os
import runpy
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from twinsim.config import Point, StudyConfig, read_config
from twinsim.r.environment import RSpec, ensure

CONFIG = Path(__file__).resolve().parent / "real" / "config.yaml"
SHARE = 0.25  # of the replicates, for the plain loop
RSS_PER_MB = 2**20 if sys.platform == "darwin" else 2**10  # macOS counts bytes, and Linux kB.
R_LOOP = """
given <- commandArgs(TRUE)
source(given[1])
given <- commandArgs(TRUE)
values <- eval(str2lang(given[2]))
call_with <- function(f, values) do.call(f, values[names(formals(f))])
for (i in seq_len(as.numeric(given[3]))) {
  values$data <- call_with(draw, values)
  for (method in given[-(1:3)]) {
    result <- suppressMessages(call_with(get(method), values))
    estimate <- if (is.data.frame(result)) result$estimate[match(names(truth()), result$term)]
    cat(method, c(estimate, result[["estimate"]])[seq_along(truth())] - truth(), "\\n")
  }
}
"""


def errors_in_r(study: StudyConfig, point: Point, reps: int) -> Iterator[tuple[str, Any]]:
    rscript = ensure(RSpec(tuple(study.r_packages))).with_name("Rscript")
    values = f"list({', '.join(f'{name} = {value}' for name, value in point.items())})"
    command = [rscript, "--vanilla", "-", study.r, values, reps, *study.methods]
    done = subprocess.run(
        list(map(str, command)), input=R_LOOP, text=True, capture_output=True, check=True
    )
    for line in done.stdout.splitlines():
        yield line.split()[0], np.array(line.split()[1:], float)


def errors_in_python(study: StudyConfig, point: Point, reps: int) -> Iterator[tuple[str, Any]]:
    defined = runpy.run_path(str(study.python))["study"]
    values = study.params | point | {"rng": np.random.default_rng()}

    def call(function: Any) -> Any:
        return function(**{name: values[name] for name in inspect.signature(function).parameters})

    if "setup" in defined.roles:
        values |= call(defined.roles["setup"].function)
    for _ in range(reps):
        values["data"] = call(defined.roles["draw"].function)
        for name, method in defined.methods.items():
            if result := call(method.function):
                yield (
                    name,
                    np.atleast_1d(result["estimate"] - call(defined.roles["truth"].function)),
                )


def largest_gap(study: StudyConfig, summary: pd.DataFrame) -> float:
    """Over the bias and MSE of every scenario, method and target, in Monte Carlo errors."""
    gaps, loop = [], errors_in_r if study.r else errors_in_python
    for point in study.scenarios:
        plain = list(loop(study, point, int(SHARE * study.reps)))
        rows = summary[(summary[list(point)] == pd.Series(point)).all(axis=1)]
        for (method, measure), own in rows.groupby(["method", "measure"]):
            if measure in ("bias", "mse"):
                errors = np.array([error for name, error in plain if name == method])
                values = errors if measure == "bias" else errors**2
                values = values.mean(axis=1, keepdims=True) if len(own) == 1 else values
                spread = np.hypot(own.mcse, values.std(axis=0, ddof=1) / len(values) ** 0.5)
                gaps += list(abs(own.value - values.mean(axis=0)) / spread)
    return max(gaps)


def main() -> int:
    warnings.simplefilter("ignore")
    variables = dict(os.environ)  # The plain loops import libraries that set some more.
    studies, worst = read_config([CONFIG]).studies, 0.0
    print(
        "| study | seconds | largest process, MB | largest gap, in errors |\n" + "| --- " * 4 + "|"
    )
    with tempfile.TemporaryDirectory() as scratch:
        folder = sys.argv[1] if sys.argv[1:] else scratch
        for name in [*studies, "all"]:
            began = time.perf_counter()
            run = subprocess.Popen(
                [sys.executable, "-m", "twinsim", "run", CONFIG, name], cwd=folder, env=variables
            )
            _, status, usage = os.wait4(run.pid, 0)
            if status:
                return 1
            if name in studies:
                took = time.perf_counter() - began
                gap = largest_gap(
                    studies[name], pd.read_csv(f"{folder}/results/{name}/summary.csv")
                )
                worst = max(worst, gap)
                print(
                    f"| {name} | {took:.0f} | {usage.ru_maxrss / RSS_PER_MB:.0f} | {gap:.1f} |",
                    flush=True,
                )
    return worst > 4


if __name__ == "__main__":
    sys.exit(main())
