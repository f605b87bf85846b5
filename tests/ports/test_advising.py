"""Real results reach their verdict with the first command, or with the one that its note gives."""

import shlex

import pytest

from twinsim.ports import check

X = {"x": [4.1, 5.2, 3.9, 6.3, 4.7, 8.8, 2.5, 5.9]}
XY = X | {"y": [3.3, 2.8, 9.9, 5.1, 4.05, 1.2, 7.3, 6.1]}
CARS = {"d": "r:mtcars"}
IMPORTS = ["from scipy import stats", "statsmodels.api as sm", "statsmodels.formula.api as smf"]


@pytest.fixture
def compared(session):
    def compared(r, python, args, **options):
        options |= {"imports": IMPORTS, "session": session}
        return check(r_expr=r, py_expr=python, args=args, **options)

    return compared


@pytest.mark.parametrize(
    ("r", "python", "args", "option"),
    [
        ("kruskal.test(list(x, y))", "stats.kruskal(x, y)", XY, "--shared"),
        (
            "lm(mpg ~ wt * factor(cyl), d)",
            "smf.ols('mpg ~ wt * C(cyl)', d).fit()",
            CARS,
            "--shared",
        ),
        ("acf(x, 4, plot = FALSE)", "sm.tsa.acf(x, nlags=4)", X, "--only acf"),
        ("list(centre = mean(x))", "dict(center=x.mean())", X, "--rename centre=center"),
        ("cutree(hclust(dist(x)), 2)", "(x > 8) * -1", X, "--up-to-labels"),
    ],
)
def test_the_note_gives_the_options_that_are_needed(compared, r, python, args, option):
    result = compared(r, python, args)
    assert result.verdict == "differs"
    assert option in result.suggested
    assert f"the verdict is `matches`: {result.suggested}" in result.note


def test_the_command_in_the_note_works(project):
    sides = "--r", "ansari.test(x, y)", "--py", "stats.ansari(x, y)"
    words = "check", *sides, "--args", *(f"{name}={x}" for name, x in XY.items())
    command = project.twinsim(*words, status=2).partition("This gives a verdict: twinsim ")[2]
    assert ": matches" in project.twinsim(*shlex.split(command))


@pytest.mark.parametrize(
    ("r", "python", "options"),
    [
        ("list(a = mean(x), b = sd(x), c = 1)", "dict(a=x.mean(), b=x.std())", {"shared": True}),
        ("list(a = mean(x))", "dict(b=np.median(x))", {"shared": True}),
        ("list(a = mean(x), b = 2)", "dict(a=x.mean())", {"shared": True, "only": ["a", "b"]}),
        ("cutree(hclust(dist(x)), 2)", "(x > 6) * 1", {"up_to_labels": ["result"]}),
        ("var(rep(x, 5000))", "np.tile(x, 5000).var()", {}),
        ("list(a = var(rep(x, 5000)), b = 2)", "dict(a=np.tile(x, 5000).var())", {}),
    ],
)
def test_no_option_passes_or_is_offered_for_a_wrong_port(compared, r, python, options):
    result = compared(r, python, X, **options)
    assert result.exit_status
    assert "is `matches`: twinsim" not in result.note


def test_terms_pair_by_their_meaning_and_not_by_their_place(compared):
    r = "coef(lm(mpg ~ wt + factor(cyl), d))"
    assert compared(r, "smf.ols('mpg ~ wt + C(cyl)', d).fit().params", CARS).verdict == "matches"
    swapped = "smf.ols('mpg ~ wt + C(cyl)', d).fit().params.rename(lambda s: s.replace('6', '9'))"
    assert compared(r, swapped, CARS).verdict == "differs"


def test_a_plain_match_says_no_more_than_it_must(compared):
    assert compared("sum(x)", "x.sum()", X).note.count(".") == 1
