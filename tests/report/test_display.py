"""The config's `show`, `x` and `labels`, from `twinsim.run` to figures, tables and findings."""

import re
from xml.etree import ElementTree

import numpy as np
import plotnine as p9
import pytest
from bs4 import BeautifulSoup

import twinsim
from twinsim.errors import InputError
from twinsim.figures.standard import plots
from twinsim.figures.style import save

GRID = {"size": [5, 10, 20], "delta": [0, 1], "law": ["gauss", "$flat$"]}
LABELS = {
    "delta": r"Effect $\delta$",
    "size": "Clusters",
    "gauss": "Normal",
    "pooled": r"$\bar{x}$ test",
    "halved": r"Half, \$5",
    "empirical_se": "Spread",
    "spent": "Budget",
}


# The grid has `law` only for its labels.
pytestmark = pytest.mark.filterwarnings("ignore:.*`law` has no effect")


def run(**config):
    study = twinsim.Study()

    @study.data(vectorized=True)
    def draw(rng, reps, size, delta):
        return rng.normal(delta, 1, (reps, size))

    @study.estimand
    def truth(delta):
        return delta

    @study.method(vectorized=True)
    def pooled(data, size):
        return {"estimate": data.mean(1), "se": np.full(len(data), size**-0.5)}

    @study.method(vectorized=True)
    def halved(data, size):
        se = np.full(len(data), 0.5 * size**-0.5)
        return {"estimate": data.mean(1), "se": se, "spent": abs(data).sum(1)}

    return twinsim.run(study, GRID, reps=400, cores=1, **config)


@pytest.fixture(scope="module")
def shown():
    return run(show=["rejection", "empirical_se", "model_se", "spent"], x="delta", labels=LABELS)


def test_the_chosen_measures_reach_the_page_and_latex_under_their_labels(shown, build, tmp_path):
    page, performance, comparison, _ = (path.read_text() for path in build(tmp_path, shown))
    soup = BeautifulSoup(page, "html.parser")
    assert [head.text for head in soup.select("[data-file$=performance] th")] == [
        *("Clusters", "Effect δ", "law", "Method"),
        *("Rejection rate (Wald test of 0)", "Spread", "Model SE", "Budget"),
    ]
    findings = " ".join(each.text for each in soup.select(".finding, .card"))
    for words in ("Size", "Power", "Spread", "Budget", "Half, $5 rejects too often"):
        assert words in findings
    assert not re.search("|".join([*LABELS.keys() - {"size"}, "Bias", "squared"]), findings)
    assert soup.select(".finding math")
    for words in (r"Effect $\delta$", r"$\bar{x}$ test", r"\$flat\$", "Spread", "Model SE"):
        assert words in performance
    assert "Rejection rate" in comparison
    assert not re.search("[\ue000\ue001]", page + performance + comparison)


def test_figures_follow_the_config(shown, tmp_path):
    drawn = plots(shown)
    assert drawn["performance"].labels.x == r"Effect $\delta$"
    assert set(drawn["performance"].data["measure"]) == set(shown.about.show)
    assert set(drawn["heatmap"].data["measure"]) == {"rejection"}
    for name in ("heatmap", "nested_loop"):
        save(drawn[name] + p9.theme(svg_usefonts=True), tmp_path / "a.svg")
        texts = ElementTree.parse(tmp_path / "a.svg").iterfind(".//{*}text")
        text = " ".join(re.sub(r"\s", "", "".join(each.itertext())) for each in texts)
        assert [w for w in ("δ", "Clusters", "Normal", "$flat$", "Half,$5") if w not in text] == []
        assert not re.search(r"delta|size|gauss|pooled|\\", text)


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"show": ["covrage"]}, r"show\.covrage.*Did you mean `coverage`"),
        ({"show": "power"}, r"show\.power.*Did you mean `rejection`"),
        ({"x": "detla"}, "`x: detla`.*Did you mean `delta`"),
        ({"labels": {"poled": "P"}}, "`labels` has `poled`.*Did you mean `pooled`"),
        ({"labels": {"pooled": "halved"}}, "both `pooled` and `halved`"),
        ({"labels": {"size": r"$\nosuch$"}}, "`labels` gives `size` the formula"),
        ({"labels": {"size": "$\theta$"}}, r"`labels\.size`.*single quotes"),
        ({"labels": {"size": " "}}, r"empty `labels\.size`"),
    ],
)
def test_a_bad_setting_gets_one_message_with_its_mend(config, message):
    with pytest.raises(InputError, match=message):
        run(**config)


def test_a_search_shows_its_solutions_in_a_notebook():
    study = twinsim.Study()

    @study.method(vectorized=True)
    def z(rng, reps, n):
        return {"estimate": rng.normal(0.3, n**-0.5, reps), "se": np.full(reps, n**-0.5)}

    solve = {"for": "n", "between": [10, 200], "rejection": 0.8}
    results = twinsim.run(study, reps=500, cores=1, solve=solve)
    for view in (repr(results), results._repr_html_()):
        assert f"{results.solved['solution'][0]:.5g}" in view
        assert "rejection is 0.8" in view


def test_the_first_screen_counts_the_searches_that_found_no_solution(build, tmp_path):
    study = twinsim.Study()

    @study.method(vectorized=True)
    def z(rng, reps, n, d):
        return {"estimate": rng.normal(d, n**-0.5, reps), "se": np.full(reps, n**-0.5)}

    solve = {"for": "n", "between": [10, 200], "rejection": 0.8}
    results = twinsim.run(study, {"d": [0, 0.3]}, reps=500, cores=1, solve=solve)
    soup = BeautifulSoup(build(tmp_path, results)[0].read_text(), "html.parser")
    assert soup.select_one(".brief").text.strip().endswith("no solution in 1 of 2 cases.")
    # The intervals are plain 95% ones, so the page must not say that they allow for each other.
    assert "allow for the number of comparisons" not in soup.text
