"""The bundled studies as the shipped config runs them."""

import inspect
from functools import cache
from itertools import product

import numpy as np
import pytest
from scipy import stats

import twinsim
from twinsim.bundled import ROOT
from twinsim.config import read_config
from twinsim.figures.labels import OwnLabels
from twinsim.importing import load_module
from twinsim.r.session import RSession

pytestmark = pytest.mark.long

FIGURES = {
    "james_stein": ["boxplot", "risk"],
    "poisson": ["n_mse", "n_mse_difference"],
    "stopped_bernoulli": ["bias", "mse", "cost", "tradeoff"],
    "event_probability": ["variance", "bias"],
}


@cache
def results(name):
    config = read_config([ROOT / "config" / "config.yaml"])
    keys = config.studies[name].model_dump(exclude_unset=True)
    return twinsim.run(keys.pop("python"), name=name, seed=config.seed, cores=1, **keys)


def loaded(name):
    module = load_module(ROOT / "pysrc" / "studies" / f"{name}.py")
    return module.study, module


def called(name, registered):
    wanted = inspect.signature(registered.function).parameters
    given = {frame: getattr(results(name), frame) for frame in wanted if frame != "labels"}
    if "labels" in wanted:
        given["labels"] = OwnLabels(results(name).about.labels)
    return registered.function(**given)


def assert_within_error(value, exact, mcse):
    """All at once, with a false alarm in 1,000."""
    assert len(value)
    assert np.all(np.abs(value - exact) <= stats.norm.isf(0.0005 / len(value)) * mcse)


@pytest.mark.parametrize("name", FIGURES)
def test_python_r_and_theory_agree(name):
    verdicts = results(name).crosscheck.groupby("check")["verdict"].agg(set)
    assert verdicts["same_draws"] == {"matches"}
    assert verdicts["independent"] == {"consistent"}
    assert verdicts["theory"] - {"inconclusive"} == {"consistent"}
    assert not results(name).summary[["failed", "warned"]].any(axis=None)


@pytest.mark.parametrize("name", FIGURES)
def test_every_figure_draws_all_its_data(name, recwarn):
    study, _ = loaded(name)
    assert list(study.figures) == FIGURES[name]
    for figure in study.figures.values():
        assert called(name, figure).draw().axes
    assert not [str(w.message) for w in recwarn if "plotnine" in w.category.__name__.lower()]


@pytest.mark.parametrize(
    ("name", "phrases"),
    [
        ("james_stein", ["$N = 2$ James-Stein ties", "no standard error", "50$ James-Stein saves"]),
        ("poisson", [r"0.2534 < \theta < 3.9466", r"0.2664 < \theta < 3.7536"]),
        ("stopped_bernoulli", ["peaks at $p = 0.3$", "[exact: 300]"]),
        ("event_probability", ["slope", "[exact: 0.343] at $N = 3$"]),
    ],
)
def test_findings_answer_the_questions(name, phrases):
    [finding] = loaded(name)[0].findings.values()
    text = " ".join(called(name, finding))
    assert [phrase for phrase in phrases if phrase not in text] == []
    assert "nan" not in text
    assert "±" not in text


@pytest.mark.parametrize(
    ("N", "first", "mean"),
    [
        (2, (1.621598007773868, 1.621598007773868), (0.873137351458206, 0.873137351458206)),
        (3, (1.108888192897782, 0.673962978252462), (0.942266029061384, 0.742553093049845)),
        (5, (0.376133010522917, 0.180449813667525), (1.019862939196785, 0.722208355376525)),
    ],
)
def test_run_experiment_against_the_original_r_routine(N, first, mean):
    with RSession() as r:
        r.load(path := ROOT / "rsrc" / "james_stein.R")
        r.call("set.seed", 1)
        losses = r.call("call_script", path, "run_experiment", [N])[["err_MLE", "err_JSE"]]
    np.testing.assert_allclose([losses.iloc[0], losses.mean()], [first, mean], rtol=1e-13)


@pytest.mark.parametrize("method", ["mle", "bayes"])
def test_poisson_at_full_size_against_theory(method):
    def closed_form(rows):
        n, theta = rows["n"], rows["theta"]
        return theta if method == "mle" else n * (n * theta + (1 - theta) ** 2) / (n + 1) ** 2

    loops = results("poisson").routines
    assert loops.groupby(["language", "n", "B"]).size().to_dict() == dict.fromkeys(
        product(["python", "r"], [5, 50], [10_000]), 100
    )
    assert_within_error(loops[f"n_mse_{method}"], closed_form(loops), loops[f"mcse_{method}"])
    rows = results("poisson").summary.query("measure == 'n_mse' and method == @method")
    np.testing.assert_allclose(rows["exact"], closed_form(rows))
    rows = rows.query("reps == 10_000")
    assert_within_error(rows["value"], closed_form(rows), rows["mcse"])


def test_capping_bounds_the_cost_and_only_the_naive_rule_is_biased():
    stopped = results("stopped_bernoulli")
    costs = stopped.replicates.groupby(["method", "language"], observed=True)["cost"].max()
    assert (costs["capped"] == 3 + 20 - 1).all()
    assert (costs["negative_binomial"] > 500).all()
    bias = stopped.summary.query("measure == 'bias' and language == 'python' and 0.02 < p < 0.9")
    naive = bias["method"] == "geometric_naive"
    assert (bias["value"] > 10 * bias["mcse"])[naive].all()
    assert_within_error(bias["value"][~naive], 0, bias["mcse"][~naive])


def test_the_undefined_share_against_theory():
    rows = results("event_probability").summary.query(
        "measure == 'undefined' and method == 'sample_share' and target == 'conditional'"
    )
    assert set(rows["language"]) == {"python", "r"}
    np.testing.assert_allclose(rows["exact"], 0.7 ** rows["N"])
    assert_within_error(rows["value"], rows["exact"], rows["mcse"])


@pytest.mark.parametrize("method", ["sample_share", "first_draw", "always_zero"])
def test_exact_event_values_against_enumeration(method):
    _, module = loaded("event_probability")
    table, N = np.random.default_rng(1).dirichlet(np.ones(8)), 4
    cells = np.array(list(product(range(8), repeat=N)))
    data = {"a1": cells // 4, "a2": cells // 2 % 2, "a3": cells % 2}
    for target, estimates in getattr(module, method)(data).items():
        defined = ~np.isnan(estimates)
        chance = table[cells].prod(axis=1)[defined]
        mean = np.average(estimates[defined], weights=chance)
        assert {"undefined": 0} | module.exact(method, target, N, table) == pytest.approx(
            {
                "bias": mean - module.truth(table)[target],
                "variance": np.average((estimates[defined] - mean) ** 2, weights=chance),
                "undefined": 1 - chance.sum(),
            }
        )
