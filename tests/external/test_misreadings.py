"""Tables and options that could give a wrong number are read rightly, or refused by name."""

import io

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import twinsim
from twinsim.cli import app
from twinsim.errors import InputError

WIDE = "rep,b_1,se_1,b_2,se_2\n1,0.4,0.1,0.7,0.2\n2,0.6,0.1,0.2,0.2\n3,0.5,0.1,0.6,0.2\n"


@pytest.fixture
def saved(tmp_path):
    def saved(text, name="runs.csv"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return str(tmp_path / name)

    return saved


def means(table, key="method", **options):
    summary = twinsim.summarize(table, **{"estimate": "b"} | options).query("measure == 'mean'")
    return dict(zip(summary[key], summary["value"].round(12), strict=True))


def command(*words):
    printed = CliRunner().invoke(app, ["summarize", *words], catch_exceptions=False).stdout
    return pd.read_csv(io.StringIO(printed)).set_index(["method", "measure"])


@pytest.mark.parametrize(
    "words",
    [
        "TABLE --estimate b_1 b_2 --se se_1 se_2 --true -1",
        "TABLE --estimate b_1 --se se_1 --estimate=b_2 --se se_2 --true -1 -1",
        "--true -1 --se se_1 se_2 --estimate b_1 b_2 TABLE",
        "--estimate=b_1 b_2 TABLE --se se_1 se_2 --true -1 --replicate rep",
    ],
)
def test_several_estimates_are_methods_paired_by_row(saved, words):
    summary = command(*(saved(WIDE) if word == "TABLE" else word for word in words.split()))
    gaps = pd.Series([1.7, 1.2, 1.6]) ** 2 - pd.Series([1.4, 1.6, 1.5]) ** 2
    paired = summary.loc["b_2", "mse_difference"]
    assert (paired["value"], paired["mcse"]) == pytest.approx((gaps.mean(), gaps.sem()))
    assert summary["value"][:, "model_se"].to_dict() == pytest.approx({"b_1": 0.1, "b_2": 0.2})


def test_a_wide_table_gives_the_measures_of_its_long_form():
    rng = np.random.default_rng(1)
    levels = {"n": [10, 5], "rep": range(9), "model": ["A", "B"]}
    wide = pd.MultiIndex.from_product(levels.values(), names=list(levels)).to_frame(index=False)
    wide = wide.assign(x=rng.normal(size=36), y=rng.normal(size=36)).sample(frac=1, random_state=1)
    long = wide.melt(list(levels), value_name="b")
    long["method"] = long["model"] + ":" + long["variable"]
    options = {"true": 0, "by": "n", "reference": "B:y"}
    forms = [
        twinsim.summarize(wide, estimate=["x", "y"], method="model", **options),
        twinsim.summarize(long, estimate="b", method="method", replicate="rep", **options),
    ]
    pd.testing.assert_frame_equal(
        *(f.set_index(["n", "method", "measure"]).sort_index() for f in forms)
    )


def test_several_method_columns_are_crossed(saved):
    table = saved("rep,model,link,b\n1,A,x,1\n2,A,x,2\n1,B,x,11\n2,B,x,12\n")
    summary = command(table, "--estimate", "b", "--method", "model", "--method", "link")
    assert summary["value"][:, "mean"].to_dict() == {"A:x": 1.5, "B:x": 11.5}
    with pytest.raises(InputError, match="two methods one name"):
        means({"b": [1, 2], "m": ["a:b", "a"], "k": ["c", "b:c"]}, method=["m", "k"])


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--estimate b_1 b_2 --se se_1", "`se` has se_1, but `estimate` has b_1, b_2"),
        ("--estimate b_1 --true 0.5 --true 1", "`true` has 0.5, 1, but `estimate` has b_1"),
        ("--estimate b_1 b_1", "names a column twice"),
        ("--estimate b_1 other.csv", "no column `other.csv`"),
        ("--estimate beta --true 0.6", "no column `beta`. Choose from: rep, b_1"),
        ("--estimate b_1 --true inf", "must be finite"),
    ],
)
def test_surplus_and_mistyped_values_are_refused(saved, words, message):
    with pytest.raises(InputError, match=message):
        command(saved(WIDE), *words.split())


@pytest.mark.parametrize(
    "text",
    [
        'n,b\n500,0.4\n"2,000",0.5\n',
        'n,b\n500,4\n"2,500",5\n',
        'n,b\n500,0.4\n"1,000,000",0.5\n',
        "n;b\n500;0,4\n2.000;0,5\n",
        "n;b\n500;0.4\n2,000;0.5\n",
        "n;b\n500;4\n2,000;5\n",
        "n;b\n500;4\n2.000;5\n",
        "n\tb\n500\t0,4\n2.000\t0,5\n",
        "n,b\n500,0.4\n2\N{NARROW NO-BREAK SPACE}000,0.5\n",
        "n,b\n500,0.4\n2'000,0.5\n",
        "n;rho;b\n5;0,5;987\n5;0,5;1.234\n",
        "n;rho;b\n5;0.5;987\n5;0.5;1,234\n",
        "n;b\n5;987\n5;-1.234\n",
        'n,b\n5,987.5\n5,"1,234.5"\n',
        "n;b\n5;987,5\n5;1 234,5\n",
        "n;b\n0,5;1\n0.5;2\n",
    ],
)
def test_thousands_marks_are_refused_in_any_column(saved, text):
    with pytest.raises(InputError, match=r"line 3: `[nb]` is .*thousands"):
        means(saved(text), by="n")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("n;b\n1,125;0,5\n2,250;1,500\n", {1.125: 0.5, 2.25: 1.5}),
        ("n,b\n1.125,1.000\n2,2.000\n", {1.125: 1, 2: 2}),
        ("n;b\n1;1,234\n2;2,345\n", {1: 1.234, 2: 2.345}),
        ('n,b\n"10,20",0.5\n"10,2",1\n', {"10,20": 0.5, "10,2": 1}),
        ("n,b\n100000,1\n1e+05,2\n100000.0,3\n", {100_000: 2}),
        ("n,b\n-0.5,1\n−0.5,2\n－０．５,3\n", {-0.5: 2}),
        ("n,b\n-9007199254740993,1\n-9007199254740992,2\n", {-(2**53) - 1: 1, -(2**53): 2}),
    ],
)
def test_marks_that_the_table_explains_are_read(saved, text, expected):
    assert means(saved(text), "n", by="n") == expected


@pytest.mark.parametrize(
    "twin",
    ["é a\u200b", "\ufeffé a", "é\xa0a", "é  a ", "e\u0301 a", "é \xada", "\x1b[32mé a\x1b[0m"],
)
def test_labels_that_look_the_same_are_one(saved, twin):
    table = saved(f"k\u200b,m,b\né a,é a,1\n{twin},{twin},2\u200e\n")
    assert means(table, method="m", by="k", reference=twin) == {"é a": 1.5}


def test_replicates_pair_however_their_numbers_are_written(saved):
    rows = '7,a,1\n8,a,2\n1000,a,4\n"1,000",z,5\n8.0,z,3\n 7\u200b,z,2\n'
    summary = command(saved(f"rep,m,b\n{rows}"), "--estimate", "b", "--method", "m", "--true", "0")
    paired = summary.loc["z", "mse_difference"]
    assert paired["mcse"] == pytest.approx(pd.Series([3, 5, 9]).sem())


def in_r(session, saved, code):
    """Run R code that writes the file `path`."""
    path = saved("", "runs.rds" if "saveRDS" in code else "runs.txt")
    session.load(saved(f"path <- r'({path})'\n{code}\n", "write.R"))
    return path


@pytest.mark.parametrize(
    "options",
    [
        "",
        "row.names = FALSE",
        "sep = ','",
        "sep = '\\t', quote = FALSE",
        "sep = ';', dec = ','",
        "sep = '\\t', na = ''",
        "col.names = NA",
        "qmethod = 'double'",
    ],
)
def test_write_table_against_r(session, saved, options):
    code = r"""frame <- data.frame(m = c('a "x", y', 'a "x", y', 'c\\d', 'c\\d'), b = 0:3 / 10)
    frame$se <- c(NA, 1, 1, 1)"""
    path = in_r(session, saved, f"{code}\nwrite.table(frame, path, {options})")
    assert means(path, method="m") == {'a "x", y': 0.05, "c\\d": 0.25}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("b m\n1 0.1 a\n2 0.2 a\n3 0.3 z\n", {"a": 0.15, "z": 0.3}),
        ("     b m\n1  0.1 a\n2 -0.2 a\n3 10.3 z\n", {"a": -0.05, "z": 10.3}),
        ('m,b\n"C:\\",1\n"D:\\",2\n', {"C:\\": 1, "D:\\": 2}),
        ('"rep","m","b"\n"1","a","1",\n"2","a","2",\n', {"a": 1.5}),
    ],
)
def test_row_names_aligned_columns_and_backslashes(saved, text, expected):
    assert means(saved(text), method="m") == expected


def test_row_names_before_an_empty_last_column_are_not_taken_for_estimates(saved):
    with pytest.raises(InputError, match=r"row\.names = FALSE"):
        means(saved('"b"\t"note"\n"1"\t0.5\t\n"2"\t0.7\t\n'))


def test_classes_in_rds_against_r(session, saved):
    numbers = [0, 7, -1, 10**6, -(10**6), 2**31, 2**53 + 1, 2**53, 2**63 - 1, 1 - 2**63]
    bits = ", ".join(map(str, np.array([*numbers, -(2**63)], "<i8").tobytes()))
    code = f"""frame <- data.frame(b = 1:11, day = as.Date("2024-01-01") + 0:10 %/% 10)
    frame$time <- as.POSIXct("2024-01-01 12:00", tz = "UTC") + 0:10 %/% 10
    frame$month <- structure(rep(2024, 11), class = "yearmon")
    bits <- readBin(as.raw(c({bits})), "double", 11, endian = "little")
    frame$id <- structure(bits, class = "integer64")
    saveRDS(frame, path)"""
    path = in_r(session, saved, code)
    summary = twinsim.summarize(path, estimate="b", by=["id", "day", "time"])
    rows = summary.query("measure == 'mean'").sort_values("value")
    assert rows["id"].tolist() == [*numbers, None]
    assert rows["day"].unique().tolist() == ["2024-01-01", "2024-01-02"]
    assert rows["time"].iloc[-1] == "2024-01-01 12:00:01 UTC"
    assert means(path, "b", estimate="id", by="b")[2] == 7
    with pytest.raises(InputError, match="`month` has R's class `yearmon`"):
        means(path, by="month")


def test_types_of_a_data_frame():
    frame = pd.DataFrame({"b": [1], "rho": np.float32(0.1), "took": pd.Timedelta(seconds=1)})
    assert means(frame, "rho", by="rho") == {0.1: 1}
    with pytest.raises(InputError, match="`took` holds dates or times"):
        means(frame, estimate="took")
