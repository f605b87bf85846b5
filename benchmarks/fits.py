"""Times `twinsim.fits` beside R and statsmodels, and prints the ratios.

    python benchmarks/fits.py [--full] [CASE ...]

The cases are logistic, cox, mixed, slopes, glmer, crossed, bootstrap and single. Each study is
timed as a whole process on two cores. It all takes about 5 minutes, because R runs only a share of
the replicates: its time is extended along the line through that run and one with a tenth as many,
so start-up counts once. For mclapply, those two runs count as half of their CPU time, so a busy
machine slows only twinsim and cannot flatter it. With --full, R runs all replicates by the clock,
which takes about an hour.
"""

import argparse
import os
import tempfile
import time
import timeit
import warnings
from collections.abc import Callable
from contextlib import chdir
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from speed import PYTHON, WORK, rscript, seconds

from twinsim import fits

PACKAGES = ("lme4", "lmerTest", "sandwich", "survival")  # lme4 brings boot along.


class Peer(NamedTuple):
    name: str  # in work/fits_peers.R
    reps: int  # that it runs at each size


class Case(NamedTuple):
    sizes: list[int]  # the rows of a replicate
    reps: int  # at each size
    peers: list[Peer]


SIZES = [80, 200, 500]
CASES = {
    "logistic": Case(SIZES, 20_000, [Peer("SimDesign", 2000), Peer("glm.fit", 6000)]),
    "cox": Case(SIZES, 20_000, [Peer("coxph", 2500)]),
    "mixed": Case(SIZES, 20_000, [Peer("lmer", 400)]),
    "slopes": Case([180], 20_000, [Peer("slopes", 1200)]),
    "glmer": Case([300], 20_000, [Peer("glmer", 400)]),
    "crossed": Case([800], 2000, [Peer("crossed", 300)]),
    "bootstrap": Case([200], 1000, [Peer("boot", 40)]),
}


def show(work: str, peer: str, theirs: str, ours: str, ratio: float) -> None:
    print(f"| {work} | {peer} | {theirs} | {ours} | {ratio:.1f} |", flush=True)


def seconds_on_two_cores(command: list[Any]) -> float:
    """Return half of a command's CPU time, which other work on the machine hardly changes."""
    before = os.times()
    seconds(command)
    after = os.times()
    used = after.children_user + after.children_system
    return (used - before.children_user - before.children_system) / 2


def study(name: str, full: bool) -> None:
    sizes, wanted, peers = CASES[name]
    grid = {"n": sizes}
    call = f"twinsim.run({str(WORK / f'fits_{name}.py')!r}, {grid}, {wanted}, cores=2).summary"
    ours = min(seconds([PYTHON, "-c", f"import twinsim; {call}"]) for _ in range(3))
    for peer, reps in peers:
        r = rscript(peer) if peer == "SimDesign" else rscript(*PACKAGES)
        command = [*r, WORK / "fits_peers.R", peer]
        if full:
            theirs = seconds([*command, wanted, *sizes])
        else:
            # SimDesign's workers are not children of its process, so their CPU time is not seen.
            clock = seconds if peer == "SimDesign" else seconds_on_two_cores
            few, many = (clock([*command, each, *sizes]) for each in (reps // 10, reps))
            theirs = many + (many - few) * (wanted - reps) / (reps - reps // 10)
        show(name, peer, f"{'about ' * (not full)}{theirs:.0f} s", f"{ours:.2f} s", theirs / ours)


def milliseconds(call: Callable[[], Any], number: int) -> float:
    call()
    return 1000 * min(timeit.repeat(call, timer=time.process_time, number=number)) / number


def single() -> None:
    """One data frame of 200 rows, up to the estimates, standard errors and p-values."""
    import statsmodels.api as sm
    import statsmodels.formula.api as smf

    rng = np.random.default_rng(1)
    cluster, age = np.arange(200) // 10, rng.normal(size=200)
    y = 0.8 * age + cluster % 2 + rng.normal(0, 0.4, 20)[cluster] + rng.logistic(size=200)
    data = pd.DataFrame({"age": age, "arm": cluster % 2, "cluster": cluster, "y": y})
    data = data.assign(hit=(y > 1).astype(int), time=np.exp(-y), status=rng.binomial(1, 0.7, 200))
    models = {
        "lm": (partial(fits.lm, "y ~ age + arm"), partial(smf.ols, "y ~ age + arm")),
        "glm": (
            partial(fits.glm, "hit ~ age + arm", family="binomial"),
            partial(smf.glm, "hit ~ age + arm", family=sm.families.Binomial()),
        ),
        "coxph": (
            partial(fits.coxph, "Surv(time, status) ~ age + arm"),
            partial(smf.phreg, "time ~ age + arm", status=data["status"], ties="efron"),
        ),
        "lmer": (
            partial(fits.lmer, "y ~ age + arm + (1 | cluster)"),
            partial(smf.mixedlm, "y ~ age + arm", groups=data["cluster"]),
        ),
    }

    def results(model: Callable[..., Any]) -> Any:
        fit = model(data).fit()
        return fit.params, fit.bse, fit.pvalues

    for name, (fit, model) in models.items():
        with warnings.catch_warnings(action="ignore"):
            ours, theirs = (
                milliseconds(partial(fit, data), 200),
                milliseconds(partial(results, model), 4),
            )
        show(f"one {name}", "statsmodels", f"{theirs:.1f} ms", f"{ours:.2f} ms", theirs / ours)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case", nargs="*", default=[*CASES, "single"])
    parser.add_argument("--full", action="store_true")
    arguments = parser.parse_args()
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # R's workers would otherwise compete for the cores.
    print("| work | peer | its time | twinsim | times as fast |\n" + "| --- " * 5 + "|")
    for name in arguments.case:
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            single() if name == "single" else study(name, arguments.full)


if __name__ == "__main__":
    main()
