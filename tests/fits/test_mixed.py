"""Mixed models agree with lme4 and lmerTest, and their criterion is never worse.

validation/fits_mixed.py runs the same comparison on more replicates. The rule for both:

- Where R stops with an error, the fit must fail, and nowhere else.
- The criterion must be no worse than R's. Only fits that one side warns of are left out of this.
- All other numbers must agree, unless one side warns, or R's criterion is worse than ours.
"""

import pickle
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from twinsim import fits

SCRIPT = Path(__file__).with_name("mixed.R")
PACKAGES = ("lme4", "lmerTest", "sandwich", "survival")
SLACK = 1e-6  # of the deviance
TOLERANCES = {"lmer": 1e-4, "glmer": 1e-3}
KINDS = ("balanced", "unbalanced", "missing", "variance 0", "correlation 1")
BINOMIAL, POISSON = {"family": "binomial"}, {"family": "poisson"}
MODELS = {
    "intercept": ("lmer", "y ~ t * arm + (1 | id)", {}),
    "slopes": ("lmer", "y ~ t * arm + (t | id)", {}),
    "slopes, ML": ("lmer", "y ~ t + x + (t | id)", {"REML": False, "weights": "w", "offset": "w"}),
    "independent": ("lmer", "y ~ t * arm + (t + x || id)", {}),
    "three effects": ("lmer", "y ~ x + phase + (0 + phase | id)", {}),
    "nested": ("lmer", "y ~ t + arm + (1 | site/member)", {}),
    "nested slopes": ("lmer", "y ~ t + (t | site:member) + (1 | site)", {"REML": False}),
    "crossed": ("lmer", "y ~ x + arm + (x | id) + (x | item)", {}),
    "three factors": ("lmer", "y ~ t + (1 | item) + (0 + t | id) + (1 | site)", {}),
    "logistic": ("glmer", "event ~ x + arm + (1 | id)", BINOMIAL),
    "cbind": ("glmer", "cbind(hits, k - hits) ~ t + arm + (t | id)", BINOMIAL),
    "probit": (
        "glmer",
        "hits / k ~ x + (1 | id)",
        {"family": "binomial('probit')", "weights": "k"},
    ),
    "cloglog": ("glmer", "event ~ x + (1 | site/member)", {"family": "binomial('cloglog')"}),
    "Poisson": ("glmer", "count ~ t + arm + offset(log(w)) + (t || id)", POISSON),
    "crossed Poisson": ("glmer", "count ~ x + (x | id) + (1 | item)", POISSON),
}


def random_design(kind, count, seed):
    """Members of 6 sites each answer 8 items, with effects of all three."""
    rng, shape = np.random.default_rng(seed), (count, 144)
    person, item = np.divmod(np.arange(shape[1]), 8)
    site, member = np.divmod(person, 3)
    t, x = item / 4, rng.normal(size=shape)

    def effect(levels):
        return rng.normal(size=(count, levels.max() + 1))[:, levels] * rng.uniform(
            0.2, 1, (count, 1)
        )

    level = effect(person)
    slope = {"variance 0": 0, "correlation 1": level / 2}.get(kind, 0.6 * effect(person))
    others = effect(site) + 0.6 * effect(item) + 0.4 * (effect(item) + effect(person)) * x
    if kind in ("variance 0", "correlation 1"):
        others = 0
    if kind == "variance 0":
        level[::2] = 0
    eta = 0.3 * x + 0.2 * t - 0.4 * (person % 2) + level + slope * t + others
    lost = np.zeros(shape, bool)
    if kind == "unbalanced":  # Some people have a single row.
        lost = item >= rng.integers(1, 11, (count, 18))[:, person]
    if kind == "missing":
        lost = rng.random(shape) < 0.25
    k, w = rng.integers(1, 6, shape), rng.uniform(0.5, 2, shape)
    responses = {
        "y": eta + rng.normal(size=shape),
        "event": rng.logistic(size=shape) < eta,
        "hits": rng.binomial(k, 1 / (1 + np.exp(-eta))),
        "count": rng.poisson(w * np.exp(0.5 + 0.6 * eta)),
    }
    design = {"id": person, "site": site, "member": member, "item": item, "t": t, "arm": person % 2}
    design["phase"] = np.array(["early", "middle", "late"])[item // 3]
    responses = {name: np.where(lost, np.nan, values) for name, values in responses.items()}
    return design | responses | {"x": x, "k": k, "w": w}


def ask_r(session, model, formula, options, data, is_strict=True):
    if isinstance(data, pd.DataFrame):
        frames = [data]
    else:
        rows = zip(*np.broadcast_arrays(*data.values()), strict=True)
        frames = [pd.DataFrame(dict(zip(data, row, strict=True))) for row in rows]
    written = "".join(f", {k} = {'FALSE' if v is False else v}" for k, v in options.items())
    arguments = [f"{model}({formula}{written})", frames, is_strict]
    return session.call("call_script", SCRIPT, "mixed_reference", arguments)


def compared(model, formula, options, data, answers):
    """Yield a verdict for each replicate, and its gaps if they count."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        fit = getattr(fits, model)(formula, data, **options)
    warned = {row for w in caught if w.category is fits.FitWarning for row in w.message.rows}
    for row, answer in enumerate(answers):

        def own(values, row=row):
            return np.atleast_1d(values)[row]

        if own(fit.failed) or "failed" in answer:
            yield "both fail" if own(fit.failed) and "failed" in answer else "ONE FAILS", {}
        elif row in warned:
            yield "both warn" if answer["warned"] else "fits warns", {}
        elif answer["warned"]:
            yield "R warns", {}
        elif (lead := 2 * (own(fit.loglik) - answer["loglik"])) < -SLACK:
            yield "WORSE", {"deviance": -lead}
        elif lead > SLACK:
            yield "R stops short", {}
        else:
            yield "compared", gaps_to(answer, fit, own)


def gaps_to(answer, fit, own):
    """An estimate near 0 is judged beside its error, and a p-value below 1/e by its logarithm."""
    keys = ["estimate", "se", "p_value", *["df"] * (answer["df"] is not None)]
    ours = {key: np.array([own(fit[name][key]) for name in answer["names"]]) for key in keys}
    theirs = {key: np.array(answer[key]) for key in keys}
    sizes = theirs | {"estimate": np.maximum(abs(theirs["estimate"]), theirs["se"])}
    for side in (ours, theirs):
        side["p_value"] = np.log(np.maximum(side["p_value"], 1e-300))
    sizes["p_value"] = np.maximum(-theirs["p_value"], 1)
    gaps = {key: np.max(abs(ours[key] - theirs[key]) / sizes[key]) for key in keys}
    effects = zip(answer["groups"], answer["effects"], strict=True)
    sds = np.array([own(fit.sd[group][effect]) for group, effect in effects])
    gaps["variance"] = np.max(abs(sds**2 - np.square(answer["sd"]))) / max(*sds**2, 1)
    return gaps | {"singular": float(own(fit.singular) != answer["singular"])}


def assert_agrees(session, model, formula, options, data):
    answers = ask_r(session, model, formula, options, data)
    found = list(compared(model, formula, options, data, answers))
    assert not [verdict for verdict, _ in found if verdict.isupper()]
    gaps = [gaps for verdict, gaps in found if verdict == "compared"]
    assert len(gaps) > len(found) / 2, found
    assert all(gap <= TOLERANCES[model] for each in gaps for gap in each.values()), gaps


@pytest.mark.parametrize("name", MODELS)
def test_random_designs_against_r(against_r, name):
    """Each model gets three of the kinds, in turn."""
    first = list(MODELS).index(name)
    parts = [random_design(KINDS[(first + i) % len(KINDS)], 1, first + i) for i in range(3)]
    data = {key: np.vstack([part[key] for part in parts]) for key in parts[0]}
    assert_agrees(against_r.session, *MODELS[name], data)


@pytest.mark.parametrize(
    ("name", "model", "formula", "options"),
    [
        ("sleepstudy", "lmer", "Reaction ~ Days + (Days | Subject)", {}),
        ("sleepstudy", "lmer", "Reaction ~ Days + (Days || Subject)", {"REML": False}),
        ("Dyestuff2", "lmer", "Yield ~ 1 + (1 | Batch)", {}),
        ("Penicillin", "lmer", "diameter ~ (1 | plate) + (1 | sample)", {}),
        ("Pastes", "lmer", "strength ~ (1 | batch/cask)", {}),
        ("cake", "lmer", "angle ~ recipe + temperature + (1 | recipe:replicate)", {}),
        ("cbpp", "glmer", "cbind(incidence, size - incidence) ~ period + (1 | herd)", BINOMIAL),
    ],
)
def test_help_pages_against_r(against_r, name, model, formula, options):
    data = against_r.session.call("call_script", SCRIPT, "help_data", [name])
    assert_agrees(against_r.session, model, formula, options, data)


def test_balanced_slopes_against_theory():
    """The test of the mean slope is then the t test of the people's own slopes."""
    rng = np.random.default_rng(1)
    person, t = np.divmod(np.arange(60), 5)
    effects = 3 * rng.normal(size=(2, 30, 12))[:, :, person]
    y = effects[0] + effects[1] * t + 0.3 * rng.normal(size=(30, 60))
    found = fits.lmer("y ~ t + (t | id)", {"y": y, "t": t, "id": person})["t"]
    slopes = y.reshape(30, 12, 5) @ (np.arange(5) - 2) / 10
    np.testing.assert_allclose(found["estimate"], slopes.mean(axis=1), rtol=1e-9)
    np.testing.assert_allclose(found["se"], slopes.std(axis=1, ddof=1) / 12**0.5, rtol=1e-7)
    np.testing.assert_allclose(found["df"], 11, rtol=1e-7)


@pytest.mark.filterwarnings("ignore::twinsim.fits.FitWarning")
@pytest.mark.parametrize("name", ["slopes, ML", "cbind"])
def test_the_origin_and_unit_of_a_slope_change_nothing_against_theory(name):
    model, formula, options = MODELS[name]
    data = random_design("missing", 6, seed=1)
    near, far = (
        getattr(fits, model)(formula, data | {"t": t}, **options)
        for t in (data["t"], 2000 + data["t"] / 50)
    )
    np.testing.assert_allclose(far.loglik, near.loglik, rtol=1e-10)
    np.testing.assert_allclose(far["t"]["estimate"] / 50, near["t"]["estimate"], atol=1e-6)


def test_troubles_against_r(against_r, blocks):
    data = {k: np.broadcast_to(v, (4, 144)).copy() for k, v in random_design("", 4, 1).items()}
    data["id"][1], data["id"][2], data["event"][3] = 1, np.arange(144) // 2, 1
    for name, failed in (("slopes", [1, 2]), ("logistic", [1, 3])):
        model, formula, options = MODELS[name]
        answers = ask_r(against_r.session, model, formula, options, data)
        fit, _ = blocks.observed(getattr(fits, model), formula, data, **options)
        assert [row for row, answer in enumerate(answers) if "failed" in answer] == failed
        assert np.flatnonzero(fit.failed).tolist() == failed


def test_a_singular_or_unconverged_fit_is_reported_for_its_replicate_alone(blocks):
    rng = np.random.default_rng(1)
    person, t = np.divmod(np.arange(60), 5)
    lines = 3 * rng.normal(size=12)[person] + 3 * rng.normal(size=12)[person] * t
    noise = np.tile([1, -2, 0, 2, -1], 12) * rng.normal(size=12)[person]  # It has no line in it.
    data = {"y": [lines + noise / 10, noise, lines], "t": t, "id": person}
    fit, said = blocks.observed(fits.lmer, "y ~ t + (t | id)", data)
    assert said[:2] == [{}, {"message": ["lmer: boundary (singular) fit"]}]
    assert said[2]["warned"] == ["lmer: failed to converge"]
    assert fit.converged.tolist() == [True, True, False]
    assert (fit.sd["id"]["t"][1], fit["t"]["df"][1]) == (0, pytest.approx(58))


def test_separation_in_glmer_is_warned_of(blocks):
    data = random_design("balanced", 2, seed=1)
    data["event"][1, data["arm"] == 1] = 1
    _, said = blocks.observed(fits.glmer, "event ~ arm + (1 | id)", data, "binomial")
    assert ["warned" in each for each in said] == [False, True]


def test_a_fit_can_be_pickled():
    fit = fits.glmer("count ~ x + (1 | id)", random_design("balanced", 2, seed=1), "poisson")
    np.testing.assert_equal(pickle.loads(pickle.dumps(fit)).sd, fit.sd)
