"""One small table, saved in the ways that people save it."""

import gzip
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import twinsim
from twinsim.cli import app
from twinsim.errors import InputError
from twinsim.r.session import RSession

CLEAN = "rho,method,b\n0.5,Bayés,1.25\n0.5,Bayés,-0.5\n0.5,Bayés,NA\n0.5,Bayés,3e-1\n"
FRAME = pd.DataFrame({"rho": 0.5, "method": "Bayés", "b": [1.25, -0.5, None, 0.3]})
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
SAVED = {
    "clean": CLEAN,
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "european": EUROPEAN.encode("cp1252"),
    "quoted decimal commas": '"' + EUROPEAN.replace(";", '","').replace("\n", '"\n"')[:-1],
    "separator hint": "sep=;\n" + EUROPEAN,
    "title": "Results for b by method and rho\n,,\n" + CLEAN,
    "letter case": CLEAN.replace("rho,method,b", "Rho, METHOD ,B"),
    "padding": CLEAN.replace(",", " , "),
    "blank lines": CLEAN.replace("\n", "\n\n  \n"),
    "header as a comment": "# Made by b and rho\n# " + CLEAN,
    "comment above": "# rho,method,b\n" + CLEAN,
    "column named #": "#," + CLEAN.replace("\n0", "\n7,0"),
    "trailing separators": CLEAN.replace("\n", ",\n").replace("b,", "b"),
    "typeset minus": CLEAN.replace("-0.5", "\N{MINUS SIGN}0.5"),
    **{f"missing as {mark!r}": CLEAN.replace("NA", mark) for mark in ("", ".", "NaN", "#N/A")},
}


def summarize(source):
    summary = twinsim.summarize(source, estimate="b", true=0, method="method", by="rho")
    return summary.rename(columns=str.lower)


def saved(tmp_path, content, name="runs.csv"):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return tmp_path / name


@pytest.mark.parametrize("way", SAVED)
def test_text_gives_the_clean_result(tmp_path, way):
    summary = summarize(saved(tmp_path, SAVED[way]))
    pd.testing.assert_frame_equal(summary, summarize(FRAME))
    assert summary["value"][0] == pytest.approx(0.35)


@pytest.mark.parametrize(
    ("labels", "expected"),
    [(["1e+05", ".5", "2"], [0.5, 2, 100_000]), (["1.10", "1.1"], ["1.10", "1.1"])],
)
def test_labels_become_numbers_unless_that_would_merge_them(tmp_path, labels, expected):
    content = "rho,method,b\n" + "".join(f"{label},a,1\n" for label in labels)
    assert summarize(saved(tmp_path, content))["rho"].unique().tolist() == expected


@pytest.mark.parametrize("fmt", ["%.18e", "%8.2f"])
@pytest.mark.parametrize("delimiter", [" ", ",", "\t"])
def test_numpys_savetxt(tmp_path, delimiter, fmt):
    path, header = tmp_path / "runs.txt", delimiter.join(["b", "n"])
    np.savetxt(path, [[0.4, 10], [0.6, 10]], fmt, delimiter, header=header)
    row = twinsim.summarize(path, estimate="b", by="n").iloc[0]
    assert (row["n"], row["value"]) == (10, pytest.approx(0.5))


@pytest.mark.parametrize("columns", [["b", "se"], ["b"]])
@pytest.mark.parametrize("name", ["runs.csv", "runs.xlsx"])
def test_the_number_of_empty_rows_is_said(tmp_path, name, columns):
    frame = pd.DataFrame(dict.fromkeys(columns, (1, None, 2, None, 3)))
    (frame.to_csv if name == "runs.csv" else frame.to_excel)(tmp_path / name, index=False)
    with pytest.warns(UserWarning, match="empty rows are left out, 2 in all"):
        assert twinsim.summarize(tmp_path / name, estimate="b")["value"][0] == 2
    done = CliRunner().invoke(app, ["summarize", str(tmp_path / name), "--estimate", "b"])
    assert "2 in all" in done.output


def test_parquet_and_gzip(tmp_path):
    FRAME.astype({"method": "category"}).to_parquet(tmp_path / "runs.parquet")
    for path in (tmp_path / "runs.parquet", saved(tmp_path, gzip.compress(CLEAN.encode()), "a.gz")):
        pd.testing.assert_frame_equal(summarize(path), summarize(FRAME))


def test_files_from_r(tmp_path):
    writers = {"a.csv": "write.csv", "b.csv": "write.csv2", "c.txt": "write.table"}
    with RSession() as r:
        for name, writer in (writers | {"d.RDS": "saveRDS"}).items():
            r.call(writer, FRAME.astype({"method": "category"}), tmp_path / name)
            pd.testing.assert_frame_equal(summarize(tmp_path / name), summarize(FRAME))
    with pytest.raises(InputError, match="not a file from saveRDS"):
        summarize(saved(tmp_path, CLEAN, "text.rds"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("rho,method,b\n", "no rows"),
        ("rho,method,b,b\n1,a,2,3\n", "2 columns named `b`"),
        ("Title\n\n" + CLEAN + "\n0.5,x,about 2\n", "line 9: `b` is 'about 2', which is not a"),
        (CLEAN + "0.5,x,1,5\n", "line 6: the header on line 1 calls for 3 cells, but this has 4"),
        ("rho,method,b\n1,a,1,5\n1,a,2,5\n", "line 2: the header on line 1 calls for 3 cells"),
        ('method,rho,b\n"a",1,1,5\n"a",1,2,5\n', "line 2: the header on line 1 calls for 3"),
        ('b,rho,method\n1,1,a\n2,1,"b\n3,1,b\n', "line 3: a quote is not closed"),
        ("Est;Se\n1,5;2,5\n", "no column `b`. Choose from: Est, Se"),
        (CLEAN + "0.5,,1\n", "line 6: `method` is empty"),
        (EUROPEAN + "0,5;x;1.234\n", "line 6: `b` is '1.234', but other numbers have a comma"),
        ('rho,method,b\n1,a,"1,234"\n', "could mark decimals or thousands"),
        (b"PK\x03\x04\x14\x00\x00\x00", "not a text table"),
        (b"PAR1 cut short", "runs.csv: .*[Pp]arquet"),
    ],
)
def test_unclear_files_are_refused_with_the_cause(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        summarize(saved(tmp_path, content))


def test_the_command_reads_csv_without_pandas(tmp_path):
    code = (
        "import atexit, sys; atexit.register(lambda: print('pandas' in sys.modules));"
        "from twinsim.cli import main; main()"
    )
    arguments = ["summarize", saved(tmp_path, EUROPEAN), "--estimate", "b", "--by", "rho"]
    printed = subprocess.check_output([sys.executable, "-c", code, *arguments], text=True)
    assert printed.endswith("\nFalse\n")
