"""Which figures are written, and that awkward studies can be drawn."""

import numpy as np
import pandas as pd
import plotnine as p9
import pytest

import twinsim
from twinsim.errors import CodeError, InputError
from twinsim.figures.standard import plots, write_figures
from twinsim.figures.style import save, theme
from twinsim.names import STANDARD_FIGURES

# plotnine warns when it drops rows or cannot make a legend: either would be a fault here.
pytestmark = pytest.mark.filterwarnings("error::plotnine.exceptions.PlotnineWarning")

WITHOUT_A_NULL = [name for name in STANDARD_FIGURES if name != "size"]


@pytest.fixture
def no_saving(monkeypatch):
    """Skip the drawing, which takes nearly all the time, where only names and captions count."""
    monkeypatch.setattr("twinsim.figures.standard.save", lambda plot, *paths: None)


def dots():
    return p9.ggplot(pd.DataFrame({"x": [1]}), p9.aes("x", "x")) + p9.geom_point()


def p_values(rng, method, scenario, reps):
    return {"p_value": rng.random(reps)}


def losses(rng, method, scenario, reps):
    return {"squared_error": rng.exponential(size=reps)}


def awkward(rng, method, scenario, reps):
    """A constant, an estimate that can be infinite or vast, and a method run in one scenario."""
    if method == "scoped" and any(scenario.values()):
        return None
    estimate = np.zeros(reps) if method == "constant" else rng.standard_cauchy(reps)
    if method == "wild":
        estimate[0] = np.inf if scenario["x"] % 2 else 1e200
    bounds = {"lower": estimate - 1, "upper": np.full(reps, np.inf)}
    return {"estimate": estimate, "truth": np.zeros(reps), **bounds}


@pytest.mark.parametrize(
    ("grid", "options", "expected"),
    [
        ({}, {}, "boxplot lollipop zip"),
        ({"n": [5], "k": [1, 2]}, {"outputs": losses}, "performance boxplot lollipop"),
        (
            {"n": [1, 2], "k": ["x", "y"]},
            {"outputs": p_values, "languages": ["r"]},
            "performance boxplot lollipop heatmap nested_loop",
        ),
    ],
)
def test_figures_suit_the_outputs(study, grid, options, expected):
    assert list(plots(study(grid, **options))) == expected.split()


def test_every_figure_is_written_with_users_text_as_text(study, tmp_path):
    # The grid's names are those that the figures use for columns of their own.
    grid = {"scenario": [r"$\nosuch$", "5%_θ"], "x y": [True, False]}
    results = study(grid, methods=[r"$\no$ `*a*`"], languages=["python", "r"], targets=["<b>"])
    written = write_figures(results, tmp_path)
    assert [figure["name"] for figure in written] == WITHOUT_A_NULL
    assert {path.name for path in tmp_path.iterdir()} == {
        f"{name}.{suffix}" for name in WITHOUT_A_NULL for suffix in ("png", "pdf")
    }
    assert "for `<b>`" in written[0]["caption"]


def test_constants_infinities_and_scoped_methods_can_be_drawn(study, tmp_path):
    grid = {"x": range(9), "variant": [0, 1]}
    results = study(grid, ["constant", "wild", "scoped"], awkward, ["python", "r"])
    drawn = plots(results)
    for name, plot in drawn.items():
        save(plot, tmp_path / f"{name}.png")
    assert list(drawn) == WITHOUT_A_NULL


def test_an_own_figure_comes_first_and_replaces_a_standard_one(study, tmp_path, no_saving):
    written = write_figures(study({}), tmp_path, {"zip": (dots, "Mine.")}, ["lollipop", "zip"])
    assert [figure["name"] for figure in written] == ["zip", "lollipop"]
    assert written[0]["caption"] == "Mine."


def test_an_own_figure_with_no_docstring_is_described_by_its_axes(study, tmp_path, no_saving):
    own = {"mine": (lambda: dots() + p9.labs(y="Risk"), "")}
    assert write_figures(study({}), tmp_path, own, [])[0]["caption"] == "A plot of Risk against x."
    for math, shown in ((True, "$n$"), (False, r"\$n\$")):
        own = {"mine": (lambda math=math: dots() + p9.labs(y="$n$") + theme(math=math), "")}
        assert f"of {shown} against" in write_figures(study({}), tmp_path, own, [])[0]["caption"]


def test_two_cores_draw_the_same_bytes(study, tmp_path):
    drawn = []
    for cores in (1, 2):
        folder = tmp_path / str(cores)
        write_figures(study({}), folder, standard=["lollipop", "boxplot"], cores=cores)
        drawn.append({path.name: path.read_bytes() for path in folder.iterdir()})
    assert len(drawn[0]) == 4
    assert drawn[0] == drawn[1]


def test_a_chosen_figure_that_does_not_suit_is_skipped_aloud(study, tmp_path, caplog):
    assert write_figures(study({}), tmp_path, standard=["heatmap"]) == []
    assert "two grid columns" in caplog.text


def test_a_standard_figure_that_fails_stops_no_other(study, tmp_path, monkeypatch, no_saving):
    monkeypatch.setattr("twinsim.figures.boxplot.draw", lambda view: 1 / 0)
    faults = []
    written = write_figures(study({}), tmp_path, standard=["boxplot", "lollipop"], faults=faults)
    assert [figure["name"] for figure in written] == ["lollipop"]
    assert [fault.split()[1] for fault in faults] == ["`boxplot`"]


def test_faults_in_an_own_figure_are_blamed_on_it(study, tmp_path):
    with pytest.raises(CodeError, match=r"(?s)Figure `mine`.*misspelt"):
        write_figures(study({}), tmp_path, {"mine": (lambda: dots() + p9.aes(y="misspelt"), "")})
    with pytest.raises(InputError, match="returned NoneType"):
        write_figures(study({}), tmp_path, {"mine": (lambda: None, "")})


def test_with_complete_only_figures_use_the_replicates_that_the_tables_do():
    defined = twinsim.Study()
    defined.data(lambda rng: rng.normal(size=3))
    defined.estimand(lambda: {"u": 0, "v": 0})

    @defined.method
    def always(data):
        return {"u": {"estimate": data[0], "se": 0.5}, "v": data[1]}

    @defined.method
    def only_u(data):
        return {"u": {"estimate": data[2], "se": 1}} if data[0] < 1 else None

    @defined.method
    def some_v(data):
        return {"u": {"estimate": data[2], "se": 1}, "v": data[1] if data[1] < 0 else None}

    results = twinsim.run(defined, reps=150, cores=1, complete_only=True)
    table = results.summary.query("method == 'always'").set_index(["measure", "target"])["value"]
    drawn = plots(results)
    boxes, lines = (drawn[name].data.query("variant == 'always'") for name in ("boxplot", "zip"))
    assert list(boxes["mean"]) == pytest.approx(list(table["bias"]))
    assert (lines["outcome"] == "covers the truth").mean() == pytest.approx(table["coverage", "u"])


def test_zip_takes_an_output_that_shares_its_name_with_a_grid_column():
    defined = twinsim.Study()
    defined.data(lambda rng, df: rng.normal(size=df + 1))
    defined.estimand(lambda: 0)

    @defined.method
    def t_interval(data, df):
        return {"estimate": data.mean(), "se": data.std(ddof=1) / (df + 1) ** 0.5, "df": df}

    results = twinsim.run(defined, {"df": [1]}, reps=150, cores=1)
    coverage = results.summary.set_index("measure").loc["coverage", "value"]
    covers = plots(results)["zip"].data["outcome"] == "covers the truth"
    assert covers.mean() == pytest.approx(coverage)
