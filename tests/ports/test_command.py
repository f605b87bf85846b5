import json
import re
import shlex

import numpy as np
import pytest

from twinsim.cli.check.plot import plot_data
from twinsim.errors import CodeError, InputError
from twinsim.ports import assert_port, check
from twinsim.ports.arguments.text import parse_arguments

R_CODE = "spread.of <- function(n, lambda = 1) var(rexp(n, lambda))\nprint('loaded'); plot(1)\n"
PORT = """
    from sibling import DDOF
    print("loaded")

    def spread_of(rng, n, lambda_=1):
        print("called")
        return rng.exponential(1 / lambda_, n).var(ddof=DDOF)
"""


@pytest.fixture
def files(project):
    project.write("sibling.py", "DDOF = 1")
    return project.write("my file.R", R_CODE), project.write("port.py", PORT)


def test_json_and_the_command_that_reproduces_a_difference(project, files):
    command = "check", "my file.R", "port.py", "--args", "n=8", "lambda=2", "--seed", "5"
    assert json.loads(project.twinsim(*command, "--json"))["verdict"] == "matches"
    project.write("sibling.py", "DDOF = 0")
    said = project.twinsim(*command, status=1)
    assert "a ratio of (n-1)/n with n = 8" in said
    again = shlex.split(said.partition("Reproduce: twinsim")[2])
    assert project.twinsim(*again, "--plot", "p.png", status=1) == said
    assert (project / "p.png").read_bytes().startswith(b"\x89PNG")


def test_inconclusive_and_bad_usage_have_their_exit_status(project):
    project.write("a.R", "f <- function() NULL")
    project.write("a.py", "def f(): pass")
    assert "inconclusive" in project.twinsim("check", "a.R", "a.py", status=3)
    assert "b.py: no such file" in project.twinsim("check", "a.R", "b.py", status=2)


def test_the_source_routine_with_its_plots_matches_under_the_c_locale(project, repo):
    source = repo.parent / "shared" / "seeds" / "james-stein.txt"
    if not source.exists():
        pytest.skip("The source text is not here.")
    text = source.read_text(encoding="utf-8")
    parts = re.findall(r"^\w+ = function.*?^}|^get_box\(N=\d\)", text, re.M | re.S)
    assert len(parts) == 5
    project.write("source.R", "\n".join(parts))
    port = repo / "pysrc" / "studies" / "james_stein.py"
    said = project.twinsim("check", "source.R", port, "--args", "N=5", env={"LC_ALL": "C"})
    assert said.startswith("run_experiment: matches")


def test_the_plot_shows_the_few_unequal_values(checked):
    result = checked("rnorm(999)", lambda rng: np.minimum(rng.normal(size=999), 3))
    table = plot_data(result, 1e-9)
    unequal = table[table["kind"] == "unequal"]
    assert f" {len(unequal)} of " in result.note
    assert (unequal["python"] == 3).all()


def test_the_assertion_shows_the_note(files):
    assert assert_port(*files, args={"n": 5}, exact=True).verdict == "matches"
    with pytest.raises(AssertionError, match=r"(?s)differs.*\(n-1\)/n.*Reproduce: twinsim check"):
        assert_port(files[0], lambda rng, n: rng.exponential(size=n).var(), "spread_of", {"n": 5})
    with pytest.raises(AssertionError, match="consistent"):
        port = lambda rng, n: np.log(rng.random(n)).var(ddof=1)  # noqa: E731
        assert_port(files[0], port, "spread_of", {"n": 5}, exact=True, calls=30)


def endless():
    while True:
        try:
            sum(range(1000))
        except Exception:
            continue


@pytest.mark.parametrize(
    ("code", "port", "args", "error", "message"),
    [
        ("stop('no')", lambda: 1, {}, CodeError, r"(?s)`f` in f.R failed in R.*no.*line 2"),
        ("quit()", lambda: 1, {}, CodeError, r"R quit"),
        ("repeat rnorm(1)", lambda: 1, {}, CodeError, r"(?s)time limit of 0.5 s.*--time-limit"),
        ("library(absent)", lambda: 1, {}, CodeError, r"--r-package"),
        ("f <- function(n) n", lambda: 1, {}, CodeError, r'argument "n" is missing'),
        ("1", lambda: 1 / 0, {}, CodeError, r"(?s)test_command.py.*ZeroDivisionError"),
        ("1", endless, {}, CodeError, r"(?s)time limit of 0.5 s.*in endless"),
        ("rnorm(1)", lambda rng: rng.normal(0, -1), {}, CodeError, r"scale < 0"),
        ("1", lambda: object(), {}, InputError, r"type object, which cannot be compared"),
        ("1", lambda n: 1, {}, InputError, r"needs the argument `n`"),
        ("1", lambda size: 1, {"n": 1}, InputError, r"Python port .* no argument `n`.*size"),
        ("f <- function(reps) 1", lambda rep: 1, {"rep": 1}, InputError, r"f.R has no.*`reps`"),
        ("ff <- function() 1", lambda: 1, {}, InputError, r"no function `f`. Did you mean `ff`"),
    ],
)
def test_failures_get_a_clear_message(checked, code, port, args, error, message):
    limit = 0.5 if "time limit" in message else 30
    with pytest.raises(error, match=message) as caught:
        checked(code, port, args, time_limit=limit)
    assert "twinsim/compare" not in str(caught.value)


def test_a_function_that_the_port_lacks_is_named(session, project, files):
    other = project.write("other.py", "def spread(n): pass")
    with pytest.raises(InputError, match=r"no function `spread_of`. Did you mean `spread`"):
        check(files[0], other, "spread.of", session=session)
    with pytest.raises(InputError, match="R file first"):
        check(*reversed(files), session=session)


def test_arguments_are_json_or_a_bare_word():
    given = parse_arguments(["x=[1, null]", "side=two.sided", "ok=true"])
    assert given == {"x": [1, None], "side": "two.sided", "ok": True}
    for bad in ("n", "x=c(1,2)", "x=1:10", "ok=TRUE", "p=0,5"):
        with pytest.raises(InputError, match="JSON"):
            parse_arguments([bad])
