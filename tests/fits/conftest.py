import warnings
from dataclasses import dataclass, field
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from twinsim import fits
from twinsim.r.environment import RSpec
from twinsim.r.session import RSession

REFERENCE = Path(__file__).with_name("reference.R")
KINDS = ("small", "tied", "unbalanced", "scaled", "shifted", "missing")
OUTPUTS = ("estimate", "se", "p_value")


def make_block(kind, count=6, seed=0, n=None):
    """Predictors of each type, and a response for each model."""
    rng = np.random.default_rng(seed)
    shape = (count, n or {"small": 14}.get(kind, 60))
    x, z = rng.normal(size=(2, *shape))
    if kind == "tied":
        x, z = x.round(), z.round()
    chances = [0.8, 0.15, 0.05] if kind == "unbalanced" else None
    g = rng.choice(["a", "b", "c"], shape, p=chances)
    site = rng.geometric(0.3, shape) if kind == "unbalanced" else rng.integers(6, size=shape)
    flag = rng.random(shape) < 0.5
    eta = 0.5 * x - 0.3 * z + 0.4 * flag
    trials = rng.integers(1, 6, shape)
    hits = rng.binomial(trials, 1 / (1 + np.exp(-eta)))
    data = {
        "y": eta
        + rng.normal(size=shape)
        + np.take_along_axis(rng.normal(size=shape), site % shape[1], 1),
        "event": (rng.logistic(size=shape) < eta).astype(int),
        "count": rng.poisson(np.exp(1 + eta / 2)),
        "cost": rng.gamma(5, np.exp(eta / 3)),
        "time": rng.exponential(np.exp(-eta)),
        "status": rng.random(shape) < 0.75,
        "hits": hits,
        "misses": trials - hits,
        "x": x,
        "z": z,
        "g": g,
        "h": rng.choice(["Placebo", "drug"], shape),
        "flag": flag,
        "dose": rng.choice([0.5, 1, 2, 1e5], shape),
        "site": site,
        "w": rng.uniform(0.5, 2, shape),
        "k": trials,
    }
    if kind == "tied":
        data |= {"time": np.ceil(3 * data["time"]) * 0.1 + z - z, "y": data["y"].round()}
    if kind == "scaled":
        data |= {"x": 1e6 * x, "z": 1e-4 * (z + 3), "y": 1e4 * data["y"]}
        data["time"] = 1e6 * data["time"]
    if kind == "shifted":
        data |= {"z": z + 2000, "y": data["y"] + 1e4, "time": data["time"] + 1e6}
    if kind == "missing":
        lengths = rng.integers(shape[1] // 2, shape[1] + 1, (count, 1))
        data["x"] = np.where(rng.random(shape) < 0.1, np.nan, x)
        data["z"] = np.where(np.arange(shape[1]) < lengths, z, np.nan)
        data["g"] = np.where(rng.random(shape) < 0.05, None, g)
    return data


def frames_of(data):
    count = len(next(iter(data.values())))
    return [pd.DataFrame({name: data[name][i] for name in data}) for i in range(count)]


def observed(function, *arguments, **options):
    """A fit, and for each replicate what it was told, by kind of problem."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        warnings.simplefilter("ignore", ResourceWarning)  # from other tests' garbage
        fit = function(*arguments, **options)
    said = [{} for _ in np.atleast_1d(fit.failed)]
    for each in caught:
        for row in each.message.rows:
            said[row].setdefault(each.message.problem, []).append(each.message.text)
    return fit, said


def call_in_r(model, formula, options):
    """The same model in R, and the call for its robust covariance."""
    options, covariance = dict(options), ""
    if model in ("lm", "glm"):
        kind, cluster = options.pop("vcov", None), options.pop("cluster", None)
        kind = f", type = '{kind}'" if kind else ""
        if cluster:
            covariance = f"vcovCL(fit, cluster = data${cluster}{kind})"
        elif kind:
            covariance = f"vcovHC(fit{kind})"
    if "link" in options:
        options["family"] += f"('{options.pop('link')}')"
    given = [formula, "data = data"]
    for name, value in options.items():
        if isinstance(value, list):
            value = f"c({str(value)[1:-1]})"
        elif isinstance(value, bool) or name == "ties":
            value = repr(value).upper() if isinstance(value, bool) else repr(value)
        given.append(f"{name.replace('_', '.')} = {value}")
    return f"{model}({', '.join(given)})", covariance


@dataclass
class Against:
    """Compares each replicate of a block with real R."""

    session: RSession
    problems: list = field(default_factory=list)  # of the latest comparison, for each replicate

    def faults(self, model, formula, data, tolerance=1e-9, polish=True, unless=None, **options):
        """`unless` picks the answers of R whose numbers are not compared."""
        frames = [data] if isinstance(data, pd.DataFrame) else frames_of(data)
        call, covariance = call_in_r(model, formula, options)
        arguments = [call, covariance, frames, polish and model == "lmer"]
        answers = self.session.call("call_script", REFERENCE, "reference", arguments)
        if model == "lmer":  # These are lme4's own results. test_mixed.py has lmerTest's.
            options["ddf"] = "asymptotic"
        self.fit, self.problems = observed(getattr(fits, model), formula, data, **options)
        for row, (answer, said) in enumerate(zip(answers, self.problems, strict=True)):
            skipped = unless is not None and unless(answer)
            for fault in self._faults(row, answer, said, None if skipped else tolerance):
                yield f"replicate {row}: {fault}", answer

    def _faults(self, row, answer, said, tolerance):
        theirs = answer["said"] or {}
        if ("failed" in theirs) != ("failed" in said) or (
            "failed" not in said and set(theirs) != set(said)
        ):
            yield f"Python says {said}, R says {theirs}"
        ours = {
            name: [np.atleast_1d(results[key])[row] for key in OUTPUTS]
            for name, results in self.fit.items()
        }
        names = [] if "failed" in theirs else answer["names"]
        if not np.isnan([ours[name] for name in ours.keys() - set(names)]).all():
            yield f"Python has {list(ours)}, R has {names}"
        if len(ours) == len(names) and list(ours) != names:
            yield f"Python has the order {list(ours)}, R has {names}"
        if not names or "failed" in said or tolerance is None:
            return
        table = np.array([ours.get(name, [np.nan] * 3) for name in names])
        # An estimate of zero is judged beside its standard error, and a p-value by its logarithm.
        expected = np.array(answer["table"])
        size = np.fmax(abs(expected[:, 0]), 1e-2 * expected[:, 1]) + 1e-300
        gaps = [(table[:, 0] - expected[:, 0]) / size]
        gaps.append(table[:, 1] / expected[:, 1] - 1)
        logs = np.log(np.maximum([table[:, 2], expected[:, 2]], 1e-300))
        gaps.append((logs[0] - logs[1]) / np.fmax(1, -logs[1]))
        if (np.isnan(table) != np.isnan(expected)).any() or (np.abs(gaps) > tolerance).any():
            yield f"gap {np.nanmax(np.abs(gaps), initial=0):.1e}:\n{table}\nR has\n{expected}"
        for name, value in answer["statistics"].items():
            mine = float(np.atleast_1d(getattr(self.fit, name))[row])
            if not np.isclose(mine, value, tolerance, 1e-12, equal_nan=True):
                yield f"{name} is {mine!r}, in R {value!r}"

    def __call__(self, *arguments, **options):
        with np.errstate(all="ignore"):
            faults = [fault for fault, _ in self.faults(*arguments, **options)]
        assert not faults, "\n".join(faults)
        return self.fit


@pytest.fixture(scope="session")
def against_r():
    with RSession(RSpec(("lme4", "lmerTest", "sandwich", "survival"))) as session:
        for script in REFERENCE.parent.glob("*.R"):
            session.load(script)
        yield Against(session)


@pytest.fixture(scope="session")
def blocks():
    return SimpleNamespace(make=make_block, frames=frames_of, observed=observed)


@pytest.fixture(scope="session")
def mixture():
    """One block with two replicates of each kind, all filled up to one length."""
    parts = [make_block(kind, 2, seed) for seed, kind in enumerate(KINDS)]

    def filled(name, values):
        wide = np.pad(values, [(0, 0), (0, 60 - values.shape[1])], "edge")
        return np.where(np.arange(60) < values.shape[1], wide, np.nan) if name == "x" else wide

    return {name: np.vstack([filled(name, part[name]) for part in parts]) for name in parts[0]}
