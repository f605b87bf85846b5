"""Packages, expressions, scripts and arguments of every kind, with no wrapper."""

import json
import shlex

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import twinsim
from twinsim.cli import app
from twinsim.ports import checker
from twinsim.ports.arguments.data import Computed, as_data, same
from twinsim.ports.arguments.text import as_text, parse_arguments


@pytest.fixture
def command(project, session, monkeypatch):
    """Runs `twinsim check` in this process and this R, and returns what it printed."""
    monkeypatch.chdir(project.folder)
    run_check = checker.run_check
    monkeypatch.setattr(
        checker, "run_check", lambda request, _, on_call: run_check(request, session)
    )

    def run(line, status=0):
        result = CliRunner().invoke(app, ["check", *shlex.split(line)], catch_exceptions=False)
        assert result.exit_code == status, result.output
        if status == 1 and "--json" not in line:
            again = shlex.split(result.output.rpartition("Reproduce: twinsim ")[2])
            assert CliRunner().invoke(app, again).output == result.output
        return result.output

    return run


def test_functions_of_packages(project, command):
    project.write("mine/__init__.py", "")
    project.write("mine/constants.py", "C = 1.4826")
    project.write(
        "mine/robust.py",
        """
        import numpy as np
        from .constants import C
        def mad(values): return C * np.median(abs(values - np.median(values)))
        """,
    )
    for side in ("mine.robust:mad", "mine/robust.py"):
        assert "mad: matches" in command(f"stats::mad {side} --args x=[1,2,9] --rename x=values")
    project.edit("mine/constants.py", "1.4826", "1.4836")
    command("--rename x=values --args x=[1,2,9] stats::mad mine.robust:mad", status=1)
    assert "--rename x=NAME" in command("stats::mad mine.robust:mad x=[1,2]", status=2)
    command("base::cumsum numpy:cumsum --args x=[1,2] --rename x=a")
    command("base::log1p numpy:log1p --args x=[1,2]")
    assert "has no function `mod`" in command("stats::mod mine.robust:mad", status=2)
    assert "no such Python module" in command("stats::mad yours:mad", status=2)


def test_the_source_folder_of_an_r_package(project, command):
    project.write("pkg/DESCRIPTION", "Package: pkg\nImports: tools (>= 4.0),\n  stats\n")
    project.write("pkg/NAMESPACE", "importFrom(tools, toTitleCase)\nexport(title)\n")
    project.write("pkg/R/a.R", "title <- function(s) toTitleCase(tidy(s))")
    project.write("pkg/R/b.R", "\ntidy <- function(s) if (nzchar(s)) trimws(s) else 'none'")
    project.write("port.py", "def title(s): return s.title()")
    said = command("pkg port.py --args s=twin")
    assert said.startswith("title: matches")
    assert "b.R, line 2: `if (nzchar(s))` being false" in said
    command("pkg::title port.py --args 's=\" twin\"'", status=1)


def test_expressions(project, command):
    adjust = "--r 'p.adjust(p, \"BH\")' --import scipy.stats --args p=[0.01,0.04,0.03]"
    command(f"{adjust} --py 'stats.false_discovery_control(p)'")
    command(f"{adjust} --py 'stats.false_discovery_control(p, method=\"by\")'", status=1)
    command("--r 'rnorm(n.obs)' --py 'pd.Series(rng.normal(size=n_obs))' --args n.obs=3")
    project.write("a.R", "twice <- function(x) 2 * x")
    project.write("a.py", "def double(x): return 2 * x")
    command("a.R a.py --r 'twice(x) + 1' --py 'double(x) + 1' --args x=3")
    command("a.py --r 'x + x' --args x=3")
    command("a.R --py 'x + x' --args x=3")
    assert "not Python code" in command("--r 1 --py '1 +'", status=2)
    assert "unexpected" in command("--r '1 +* 2' --py 1", status=2)


def test_whole_scripts(project, command):
    project.write("s/n.txt", "8")
    project.write(
        "s/a.R", "rm(list = ls()); set.seed(1)\nx <- rnorm(scan('n.txt')); top.k <- which.max(x)"
    )
    project.write(
        "s/a.py",
        """
        import numpy as np
        np.random.seed(1)
        x = np.random.normal(size=int(open("n.txt").read()))
        if __name__ == "__main__":
            top_k = x.argmax()
        """,
    )
    command("s/a.R s/a.py --vars x --calls 30")
    assert "R's indices start at 1" in command("s/a.R s/a.py --vars x top.k", status=1)
    assert "no variable `y`" in command("s/a.R s/a.py --vars y", status=2)


def test_data_frames_formulas_and_functions_as_arguments(project, command):
    project.write("d.csv", "y;g;ok\n1,5;a;TRUE\n2;b;FALSE\n4;a;TRUE\nNA;b;TRUE\n")
    project.write(
        "a.R",
        """
        by_group <- function(f, d, stat) aggregate(f, d[d$ok, ], stat)
        top <- function(x) max(x)
        """,
    )
    project.write(
        "a.py",
        """
        def by_group(f, d, stat):
            y, g = map(str.strip, f.split("~"))
            return d[d.ok].dropna().groupby(g)[y].apply(lambda x: stat(x))
        def top(x): return max(x)
        """,
    )
    start = "a.R a.py --function by_group --args d=@d.csv"
    command(f"{start} 'f=y ~ g' stat=top")
    command(f"{start} 'f=\"y ~ g\"' stat=median")
    command(f"{start} f=y~g --r-arg 'stat=function(x) max(x)' --py-arg stat=min", status=1)
    command("--r 'nrow(d)' --py 'len(d)' --args d=r:mtcars")
    project.write("r.csv", '"","y"\n"u",1\n"v",2\n')
    command("--r 'd * 2' --py 'pd.DataFrame({\"y\": [2, 4]}, list(\"uv\"))' --args d=@r.csv")
    project.write("bad.csv", "y\n1\n2\n3 000\n")
    assert "line 4" in command("--r 1 --py 1 --args d=@bad.csv", status=2)


def test_the_error_names_the_way_to_pass_integers(command):
    start = "--r 'tabulate(g)' --py 'np.bincount(g)[1:]' --args"
    assert "'g=int:[1,2,2]'" in command(f"{start} g=[1,2,2]", status=2)
    command(f"{start} 'g=int:[1,2,2]'")


def test_exact_fails_on_consistent(command):
    line = "--r 'rexp(9)' --py '(-np.log(rng.random(9)))' --calls 30"
    command(line)
    assert "consistent" in command(f"{line} --exact", status=1)


def test_options_that_take_several_names(command):
    sides = "--r 'list(a = 1:2, b = 2, c = 3)' --py 'dict(a=[-1, -2], b=2)'"
    command(f"{sides} --only a b --up-to-sign a")
    command(f"{sides} --ignore c --up-to-sign")
    command(f"{sides} --only a b", status=1)


def test_a_failure_of_twinsim_does_not_exit_like_differs(command, monkeypatch):
    monkeypatch.setattr(checker, "Survey", None)
    said = command("--r 1 --py 1", status=2)
    assert "says nothing about the port" in said
    assert "Traceback" not in said


@pytest.mark.parametrize(
    "value",
    [
        [1.5, None],
        "@text ~ 1",
        np.array([[1, 2], [3, 4]]),
        np.float32([0.1, np.inf]),
        {"a": np.array([1, 2]), "b": "x"},
        pd.DataFrame({"n": [1, 2], "s": ["a", None], "f": pd.Categorical(["u", "v"], ["v", "u"])}),
        pd.Series([1.0, np.nan], ["a", "b"]),
    ],
)
def test_an_argument_reads_back_as_it_was(value):
    [read] = parse_arguments([f"x={as_text(value)}"]).values()
    read = eval(read.code, {"np": np, "pd": pd}) if isinstance(read, Computed) else read
    assert same(as_data(read), as_data(value))


def named_otherwise(d, stat):
    return stat(d["y"]) + 1


@pytest.mark.parametrize(
    "port",
    [
        named_otherwise,
        lambda d, stat: stat(d["y"]) + 2,
    ],
)
def test_the_command_of_a_call_from_python_reproduces(project, session, command, port):
    path = project.write("a.R", "f <- function(d, stat) stat(d$y)")
    args = {"d": pd.DataFrame({"y": [1.5, 2, 7]}), "stat": np.median}
    result = twinsim.check(path, port, args=args, session=session)
    assert (
        command(result.command.removeprefix("twinsim check"), status=1) == f"{result.as_text()}\n"
    )


def test_no_command_is_printed_for_a_port_that_none_can_name(checked):
    shift = 1
    result = checked("1", lambda: 1 + shift)
    assert result.command == ""
    assert "no command can name" in result.as_text()


LIST = """
    args: {x: [1, 2, 4]}
    checks:
      - {r: a.R, python: a.py, function: b}
      - {name: spread, r: a.R, python: 'a:a'}
      - {r_expr: 'nrow(d)', py_expr: 'len(d)', args: {d: '@d.csv'}}
"""


@pytest.fixture
def two(project):
    project.write("in/a.R", "a <- function(x) var(x)\nb <- function(x) mean(x)")
    project.write("in/a.py", "def a(x): return x.var()\ndef b(x): return x.mean()")
    project.write("in/d.csv", "y\n1\n2\n")


def test_two_functions_are_both_checked(project, two):
    line = "check in/a.R in/a.py --function a --function b --args x=[1,2,4] --json"
    rows = json.loads(project.twinsim(*line.split(), status=1))
    assert [(x["function"], x["verdict"]) for x in rows] == [("a", "differs"), ("b", "matches")]


def test_a_list_of_checks_gives_one_table_and_one_status(project, two, command):
    project.write("in/ports.yaml", LIST)
    said = project.twinsim("check", "in/ports.yaml", status=1)
    assert [line.split()[:2] for line in said.splitlines()[-5:-2]] == [
        ["b", "matches"],
        ["spread", "differs"],
        ["nrow(d)", "matches"],
    ]
    assert "ddof" in command(said.partition("Reproduce: twinsim check")[2].splitlines()[0], 1)
    project.edit("in/ports.yaml", "function: b", "function: c")
    rows = json.loads(project.twinsim("check", "in/ports.yaml", "--json", status=2))
    assert [row["verdict"] for row in rows] == ["error", "differs", "matches"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("function: b", "functon: b", "line 4: `functon` is not a key of a check. Did you mean"),
        ("[1, 2, 4]", "1:10", "is not JSON"),
        ("[1, 2, 4]", "[1, NA]", "A missing value is null"),
        ("function: b", "calls: many", "line 4: `calls` should be"),
        ("checks:", "check:", "lists no checks"),
    ],
)
def test_a_faulty_list_names_its_fault(project, two, command, old, new, message):
    project.write("in/ports.yaml", LIST.replace(old, new))
    assert message in command("in/ports.yaml", status=2)
