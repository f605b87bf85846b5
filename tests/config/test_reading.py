import itertools
import json
import subprocess
import sys

import jsonschema
import pytest
from ruamel.yaml import YAML

from twinsim.config import read_config
from twinsim.config.schema import json_schema
from twinsim.errors import InputError
from twinsim.yaml_files import as_yaml

HEAD = "studies:\n  s:\n    python: s.py\n"


@pytest.fixture
def read(tmp_path):
    (tmp_path / "s.py").touch()

    def read(body, head=HEAD, encode=str.encode, overrides=None):
        lines = "".join(f"    {line}\n" for line in body.splitlines())
        (tmp_path / "config.yaml").write_bytes(encode(head + lines))
        return read_config([tmp_path / "config.yaml"], overrides).studies["s"]

    return read


def test_numbers_are_read_as_people_mean_them(read):
    study = read("reps: 1e4\ngrid: {n: [1e2, 10_000], sd: [1.0, 1e-9], answer: [no, true]}")
    assert study.reps == 10_000
    assert repr(study.grid) == "{'n': [100, 10000], 'sd': [1.0, 1e-09], 'answer': ['no', True]}"


def test_a_range_is_computed_in_decimal_and_includes_its_end(read):
    grid = read("grid: {x: {from: 0.1, to: 10, by: 0.1}, n: {from: 9, to: 2, by: -3}}").grid
    assert grid["x"] == [i / 10 for i in range(1, 101)]
    assert repr(grid["n"]) == "[9, 6, 3]"


def test_exclusions(read):
    study = read("grid: {a: [1, 2, 3], b: [x, y]}\nexclude: [{a: [1, 2], b: x}, {a: 3, b: y}]")
    assert study.scenarios == [{"a": 1, "b": "y"}, {"a": 2, "b": "y"}, {"a": 3, "b": "x"}]


@pytest.mark.parametrize("body", ["", "grid:", "grid: {}"])
def test_no_grid_is_one_scenario(read, body):
    assert read(body).scenarios == [{}]


def test_quoted_text_stays_text(read):
    assert read("grid: {ratio: ['1:2', \"0,5\"]}").grid == {"ratio": ["1:2", "0,5"]}


def test_values_that_the_results_tell_apart_are_kept(read):
    grid = read("grid: {a: ['1.1', '1.10'], b: [true, '1'], c: [1, 'true'], d: [x, X]}").grid
    assert grid == {"a": ["1.1", "1.10"], "b": [True, "1"], "c": [1, "true"], "d": ["x", "X"]}


def test_dates_and_questions_are_text(read):
    assert read("grid: {k: [2024-13-01, 2024-1-5, why?]}").grid == {
        "k": ["2024-13-01", "2024-1-5", "why?"]
    }
    overrides = {"studies": {"s": {"grid": {"k": ["2024-13-01", "0x_", "---"]}}}}
    assert read("", overrides=overrides).grid == {"k": ["2024-13-01", "0x_", "---"]}


def test_no_odd_text_anywhere_ends_in_another_error_than_ours(read):
    odd = ["=", "<<", "<<: 1", "*a", "&a [*a]", "!x y", "!!bool x", "!!omap [1]", "!!set {a}"]
    odd += ["0x_", "._", "1e999", ".nan", '"\\0"', '"\\UFFFFFFFF"', "{{a: 1}: 2}", "~", "[" * 999]
    odd += ["9" * 400, "9" * 5000, "x" * 5000, "\x07", "{from: 1, to: 1e308, by: 1e-308}"]
    places = [
        "reps: X",
        "r: X",
        "inputs: [X]",
        "grid: {n: X}",
        "grid: {X: [1]}",
        "params: {X}",
        "X",
    ]
    outcomes = set()
    for place, text in itertools.product(places, odd):
        try:
            outcomes.add(type(read(place.replace("X", text)).scenarios))
        except InputError as error:
            assert "config.yaml" in str(error)
            outcomes.add(InputError)
    assert outcomes == {list, InputError}


def test_a_bom_and_crlf_change_nothing(read):
    windows = read("reps: 7\n\n", encode=lambda s: s.replace("\n", "\r\n").encode("utf-8-sig"))
    assert windows == read("reps: 7")


def test_overrides_from_the_command_line_get_their_types_back(read):
    overrides = {"studies": {"s": {"reps": "1e3", "grid": {"n": ["5", "0.5", "a b"]}}}}
    study = read("reps: 7\nalpha: 0.1", overrides=overrides)
    assert (study.reps, study.alpha, study.grid) == (1000, 0.1, {"n": [5, 0.5, "a b"]})


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("rep: 10", r"line 4: `studies.s.rep` is not a key. Did you mean `reps`\?"),
        ("Reps: 10", "Did you mean `reps`"),
        ("methods: {m: {tolerence: 0.1}}", "Did you mean `tolerance`"),
        ("reps: 5\nreps: 6", 'line 5: found duplicate key "reps"'),
        ("reps: 2.5", "line 4: `studies.s.reps` should be a whole number, but is 2.5"),
        ("reps: 0", "greater than or equal to 1"),
        ("reps: 10,000", "no thousands separators"),
        ("reps: 10^4", "Write the number out"),
        ("alpha: 0,05", "decimal points"),
        ("grid:\n  n: 1:10", r"line 5: .*`1:10`.*\{from: 1, to: 10"),
        ("grid:\n  n: c(1, 2)", "Write a list"),
        ("grid:\n  n: 10, 20", "Write a list"),
        ("grid: {x: [0,5; 1,5]}", "decimal points"),
        ("grid: {x: [0,5, 1,2]}", "decimal commas"),
        ("grid: {n: []}", "`studies.s.grid.n` has no values"),
        ("grid: {n: [1, 1.0]}", "twice"),
        ("grid: {n: [1, '1']}", "twice, as 1 and '1'"),
        ("grid: {n: ['0.50', 0.5]}", "twice, as 0.5 and '0.50'"),
        ("grid: {n: [1, true]}", "twice, as 1 and True"),
        ("grid: {n: [false, 'False']}", "twice, as False and 'False'"),
        ("grid: {n: [a, 'a ']}", "twice, as 'a' and 'a '"),
        ("grid: {n: [a, a\u200b]}", r"twice, as 'a' and 'a\\u200b'"),
        ("grid: {n: [0.5, 9007199254740992, 9007199254740993]}", "twice"),
        ("methods: {m: {vary: {k: [0, '0']}}}", "vary.k` has one value twice"),
        ("grid: {n: [10000000000000000000]}", r"Write it as 1.000e\+19"),
        ("params: {1: a, '1': b}", "params.1` is there twice"),
        ('grid: {n: ["\\ud800"]}', "line 4: .*not a character"),
        ("reps: !!int x", "line 4: .*cannot read 'x'"),
        ("grid: {n: [[1, 2]]}", "each vector a label"),
        ("grid: {n: {from: 1, to: 0}}", "never gets from 1 to 0"),
        ("grid: {n: {from: 1, too: 5}}", "a range of numbers"),
        ("grid: {method: [a]}", "the name `method`.*Rename it"),
        ("grid: {n: [1]}\nparams: {n: 2}", "both `grid` and `params`"),
        ("grid: {n: [1]}\nexclude: [{m: 1}]", "not in its grid"),
        ("grid: {n: [1]}\nexclude: [{n: 2}]", "no such value"),
        ("grid: {n: [1]}\nexclude: [{n: 1}]", "excludes every scenario"),
        ("grid: {n: {from: 0, to: 1, by: 1e-12}}", "the limit is 100,000"),
        ("grid: {a: &x {from: 1, to: 1000}, b: *x, c: *x}", "1,000,000,000 scenarios"),
        ("r: S.R", r"names .*S\.R, which does not exist"),
        ("routines: [{function: f}]", "needs both"),
        ("figures: [zipp]", "Did you mean `zip`"),
        ("grid:\n\tn: 1", "line 5: YAML does not allow a tab"),
        ("grid: {n: [1}", "line 4: not valid YAML"),
    ],
)
def test_a_slip_gets_a_message_that_names_it(read, body, message):
    with pytest.raises(InputError, match=f"config.yaml.*{message}"):
        read(body)


@pytest.mark.parametrize("name", ["../up", "a/b", ".work", "report.html"])
def test_a_study_cannot_be_named_out_of_its_folder(read, name):
    with pytest.raises(InputError, match="cannot be its folder"):
        read("", head=HEAD.replace("  s:", f"  {name}:"))


def test_reading_a_config_imports_neither_r_nor_the_cache(project):
    project.write("s.R", "")
    project.write("rows.csv", "n\n1\n2\n")
    project.write("c.yaml", "studies: {s: {r: s.R, r_packages: MASS, scenarios: rows.csv}}")
    script = (
        "import pathlib, sys; from twinsim.config import read_config;"
        "read_config([pathlib.Path('c.yaml')]); print(*sys.modules)"
    )
    modules = subprocess.check_output([sys.executable, "-c", script], cwd=project.folder, text=True)
    assert "twinsim.tables.design" in modules.split()
    assert not {"twinsim.r", "twinsim.cache"} & set(modules.split())


def test_written_yaml_reads_back():
    values = {
        "a": [1e-9, float("inf"), None, True, "1:10", "Infinity", "θ\n\x85\x7f"],
        "b": {"c": 1.0},
    }
    assert YAML().load(as_yaml(values)) == values


def test_the_schema_file_is_the_models_and_fits_the_bundled_configs(repo):
    schema = json.loads((repo / "config" / "schema.json").read_text())
    assert schema == json_schema(), "run `twinsim schema > config/schema.json`"
    assert "Replicates" in schema["$defs"]["StudyConfig"]["properties"]["reps"]["description"]
    for file in [repo / "config" / "config.yaml", *repo.glob("examples/*/config.yaml")]:
        jsonschema.validate(YAML(typ="safe").load(file), schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"studies": {"s": {"rep": 1}}}, schema)
