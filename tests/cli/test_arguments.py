"""Every word of a command is used or refused."""

from pathlib import Path

import pytest
from typer.main import get_command
from typer.testing import CliRunner

from twinsim.cli import app
from twinsim.cli.forwarding import merged
from twinsim.errors import InputError

SINGLE = [
    (name, option.opts[0])
    for name, command in get_command(app).commands.items()
    for option in command.params
    if option.opts[0].startswith("--") and not (option.is_flag or option.multiple)
]


def invoke(words):
    return CliRunner().invoke(app, words.split(), catch_exceptions=False)


@pytest.mark.parametrize(("name", "option"), SINGLE)
def test_an_option_with_one_value_cannot_be_repeated(name, option):
    with pytest.raises(InputError, match=f"`{option}` is given more than once"):
        invoke(f"{name} {option} 1 {option}=2")


def test_a_name_cannot_be_set_twice():
    with pytest.raises(InputError, match="`--at` sets `n` more than once"):
        invoke("replay s --at n=1 --at n=2")


@pytest.mark.parametrize(
    "words",
    ["new a b", "verify a b", "schema b", "replay s --method a b", "summarize a b --by n"],
)
def test_a_surplus_argument_is_refused(words):
    done = invoke(words)
    assert done.exit_code == 2
    assert "extra argument" in done.output and "(b)" in done.output


@pytest.mark.parametrize(
    ("words", "files", "expected"),
    [
        ("--config seed=1 -C shards=2", [], "--config seed=1 shards=2"),
        ("-R a --forcerun b -nn", [], "--dry-run --forcerun a b"),
        ("--set-threads a=1 --set-thr b=2", [], "--set-threads a=1 b=2"),
        ("a -c1 b.yaml results/x.json", ["b.yaml"], "a results/x.json --cores 1"),
        ("a.yml b.yml --configfile c --configfiles d", ["a.yml", "b.yml", "c", "d"], ""),
        ("--forcerun a -- b", [], "b --forcerun a"),
        ("--profile=a --profile b --report", [], "--profile a --profile b --report"),
    ],
)
def test_run_merges_repeated_options(words, files, expected):
    assert merged(words.split()) == (list(map(Path, files)), expected.split())


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("-c1 --cores 2", "`--cores/-c` is given more than once"),
        ("--config seed=1 --config seed=2", "sets `seed` more than once"),
        ("--config studies={s:{a},t:[1]} studies={s:{a},t:[2]}", "more than once"),
        ("--set-threads a=1 a=2", "sets `a` more than once"),
        ("--config seed", "write a key and a value"),
    ],
)
def test_run_refuses_what_it_cannot_merge(words, message):
    with pytest.raises(InputError, match=message):
        merged(words.split())


def test_run_uses_every_config_even_one_that_snakemake_cannot_read(project):
    project.study(
        "s.py",
        """
        @study.data
        def draw(rng):
            return rng.normal(size=3)

        @study.method
        def mean(data):
            return data.mean()
        """,
    )
    project.write("a.yaml", "studies: {s: {python: s.py, grid: {k: [why?, 2024-13-01, =]}}}")
    project.write("b.yaml", "studies: {s: {reps: 7}}")
    project.twinsim(
        *("run", "-c1", "a.yaml", "b.yaml", "--config", "studies={s: {grid: {n: 5}}}"),
        *("--config", "seed=2", "--", "results/s/summary.csv"),
    )
    summary = project.table("s")
    assert summary["k"].unique().tolist() == ["why?", "2024-13-01", "'="]
    assert (summary[["n", "reps"]] == [5, 7]).all(axis=None)


def test_verify_names_a_damaged_manifest(project):
    fields = '"config": {"studies": 1}, "code": {}, "versions": {}, "results": {}'
    project.write("results/manifest.json", f'{{"format": 2, {fields}}}')
    assert "is damaged" in project.twinsim("verify", status=2)
