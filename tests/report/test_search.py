"""What a table's search box understands, and what it says of the rest."""

import itertools

import pytest

ROWS = list(itertools.product([5, 50, 100], [0.5, 1, 1.5, 2], ["a", "a b", "yuen"]))


@pytest.fixture(scope="module")
def page(build, results, tmp_path_factory):
    """`N` is 1000 / `n`, the bias is -`theta`, and `yuen` trims by `theta` / 10."""
    rows = [
        {"n": n, "N": 1000 // n, "theta": theta, "method": method}
        | {"trim": theta / 10 if method == "yuen" else None, "measure": "bias", "value": -theta}
        for n, theta, method in ROWS
    ]
    labels = {"theta": r"$\theta$", "trim": r"$\gamma$"}
    study = results(rows, tuning=["trim"], show=["bias"], labels=labels)
    return build(tmp_path_factory.mktemp("page"), study)[0]


@pytest.fixture(scope="module")
def search(browser, page):
    tab = browser.open(page)

    def rows_and_warning(query):
        tab.enter(".table input", query)
        keys = zip(*map(tab.column, (0, 2, 3)), strict=True)
        rows = [(int(n), float(theta), method.split(" (")[0]) for n, theta, method in keys]
        return rows, tab.on(".table .warning", "it.textContent")

    shown = "[...it.children].filter(code => code.checkVisibility()).map(code => code.textContent)"
    rows_and_warning.examples = tab.on(".table .hint", shown)
    return rows_and_warning


@pytest.mark.parametrize(
    ("query", "rule"),
    [
        ("n=5", "n == 5"),
        ("N = 10.0, θ==2", "n == 100 and theta == 2"),
        ("theta=1,2", "theta in (1, 2)"),
        ("n=50,100", "n > 5"),
        ("n = 5, 50 and theta=1 or 2", "n < 100 and theta in (1, 2)"),
        ("n=5,theta=1", "n == 5 and theta == 1"),
        ("n=5, yuen", "n == 5 and method == 'yuen'"),
        ("n!=5", "n != 5"),
        ("n ≠ 5,50", "n == 100"),
        ("1<theta<2", "theta == 1.5"),
        ("2 >= theta > 1; 5<n", "theta > 1 and n > 5"),
        ("n<1,000 Bias ≤ −1.5", "theta >= 1.5"),
        ("method=a", "method == 'a'"),
        ("method=a b, YUEN", "method != 'a'"),
        ("method!=yuen", "method != 'yuen'"),
        ("“a b”", "method == 'a b'"),
        ("trim=0.1", "method == 'yuen' and theta == 1"),
        ("γ>0.1", "method == 'yuen' and theta > 1"),
    ],
)
def test_conditions_against_python(search, query, rule):
    names = ("n", "theta", "method")
    expected = [row for row in ROWS if eval(rule, dict(zip(names, row, strict=True)))]
    assert search(query) == (expected, "")


@pytest.mark.parametrize(
    "query",
    [
        *("m>5", "n=", "n=>5", "n<five", "n>5,50", "n=5=5", "1<theta<", "bias<theta", "bias<90%"),
        *("abs(bias)>1", "|bias|>1", "n=5 or theta=1", "n=5|theta=1", "method>a", "bias=low"),
    ],
)
def test_what_is_not_understood_is_said_and_not_applied(search, query):
    rows, warning = search(query)
    assert rows == ROWS
    assert "not applied" in warning


@pytest.mark.parametrize(
    ("query", "count", "missing"),
    [("n=5,6", 12, "n = 6"), ("n=5-50", 0, "5-50"), ("method!=yen", 36, "yen"), ("xyz", 0, "xyz")],
)
def test_a_value_that_no_row_has_is_named(search, query, count, missing):
    rows, warning = search(query)
    assert len(rows) == count
    assert missing in warning


def test_the_hint_gives_conditions_that_work_in_its_table(search):
    assert len(search.examples) == 3
    for example in search.examples:
        rows, warning = search(example)
        assert (len(rows) < len(ROWS), warning) == (True, "")
