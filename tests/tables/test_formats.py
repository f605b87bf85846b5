"""Stata's, R's and Excel's own files, and a null other than zero."""

import re
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from openpyxl.worksheet.table import Table
from typer.testing import CliRunner

import twinsim
from twinsim.cli import app
from twinsim.errors import InputError
from twinsim.measures import NULL_HOLDS


def means(path, *keys, **options):
    summary = twinsim.summarize(path, estimate="b", **options).query("measure == 'mean'")
    return [tuple(row) for row in summary[[*keys, "value", "undefined"]].to_numpy()]


def workbook(path, merged=(), **sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    for cells in merged:
        sheet.merge_cells(cells)
    book.save(path)
    return path


@pytest.mark.parametrize("version", [114, 118])
def test_stata_labels_and_missing_values(tmp_path, version):
    path = tmp_path / "runs.DTA"
    frame = pd.DataFrame(
        {"b": [1, 2, 77, 4, np.nan, 8], "m": np.int8([2, 2, 2, 1, 1, 3]), "unused": np.int8(1)}
    ).assign(rho=np.float32(0.1), true=np.int8(2))
    labels = {"m": {1: "OLS", 2: "Bayés"}, "true": {2: "two"}}
    frame.to_stata(path, write_index=False, version=version, value_labels=labels)
    dot_a = bytes.fromhex("000000000001e07f")  # the double that Stata reads as .a
    path.write_bytes(path.read_bytes().replace(np.float64(77).tobytes(), dot_a))
    found = means(path, "rho", "method", method="m", by="rho")
    assert found == [(0.1, "OLS", 4, 1), (0.1, "Bayés", 1.5, 1), (0.1, "3", 8, 0)]
    bias = twinsim.summarize(path, estimate="b", true="true").query("measure == 'bias'")
    assert bias["value"].item() == 1.75


@pytest.mark.parametrize("labels", [{1: "same", 2: "same"}, {1: "2"}, {1: "a b", 2: "a  b"}])
def test_stata_labels_that_would_merge_methods(tmp_path, labels):
    frame = pd.DataFrame({"b": [1.0, 3.0], "m": np.int8([1, 2])})
    frame.to_stata(path := tmp_path / "runs.dta", value_labels={"m": labels})
    assert means(path) == [(2, 0)]
    with pytest.raises(InputError, match="two values of `m` have the same label"):
        means(path, method="m")


def test_a_sheet_with_a_title_merged_cells_and_errors(tmp_path):
    rows = [["Table 2. Estimates b by n"], [], [None, "N ", "b"], [None, 10, 1], [None, None, "3"]]
    rows += [[], [None, 20, "#DIV/0!"], [None, None, 0.125], [None, "20", "NA"]]
    notes = [["Notes"], ["Made in 2020"]]
    path = workbook(tmp_path / "runs.xlsx", ["A1:C1", "B4:B5", "B7:B8"], notes=notes, runs=rows)
    with pytest.warns(UserWarning, match="1 in all"):
        assert means(path, "N", by="n") == [(10, 2, 0), (20, 0.125, 2)]


def test_several_sheets(tmp_path):
    path = workbook(tmp_path / "runs.xlsx", one=[["b"], [1]], two=[["b"], [2]])
    assert means(path, sheet="Two") == [(2, 0)]
    with pytest.raises(InputError, match=r"several sheets: one, two\. Name one with `sheet`"):
        means(path)
    with pytest.raises(InputError, match="Did you mean `two`"):
        means(path, sheet="twoo")
    with pytest.raises(InputError, match="Leave out `object`"):
        means(path, object="two")


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("#REF!", "sheet runs, row 4: `b` is '#REF!'"),
        ("=A3*2", "the formula in A4 has no stored value"),
        (pd.Timestamp("2020-01-05"), "row 4: `b` is '2020-01-05', which is not a number"),
    ],
)
def test_cells_that_are_no_numbers(tmp_path, cell, message):
    path = workbook(tmp_path / "runs.xlsx", runs=[["b", "n"], [], [1, 5], [cell, 5]])
    with pytest.raises(InputError, match=message):
        means(path)


@pytest.mark.parametrize("rows", [[[1], [2], ["=A3*2"]], [["=1+1"], ["=2+2"]]])
def test_rows_of_uncomputed_formulas_do_not_vanish(tmp_path, rows):
    with pytest.raises(InputError, match="has no stored value"):
        means(workbook(tmp_path / "runs.xlsx", runs=[["b"], *rows]))


def with_stored_value(path, value, calculate_on_opening):
    """Give each formula of a workbook from openpyxl this value, as other programs would."""
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, part in parts.items():
            part = re.sub(rb"<v ?/>|<v></v>", b"<v>%d</v>" % value, part)
            flag = b'fullCalcOnLoad="1"'
            archive.writestr(name, part if calculate_on_opening else part.replace(flag, b""))
    return path


def test_a_stored_zero_counts_unless_the_workbook_awaits_calculation(tmp_path):
    def saved(**options):
        path = workbook(tmp_path / "runs.xlsx", runs=[["b"], [3], ["=A2-3"]])
        return with_stored_value(path, 0, **options)

    assert means(saved(calculate_on_opening=False)) == [(1.5, 0)]
    with pytest.raises(InputError, match="A3 has no stored value"):
        means(saved(calculate_on_opening=True))


def test_the_totals_row_of_an_excel_table_is_left_out(tmp_path):
    book = openpyxl.Workbook()
    for row in [["rep", "b"], [1, 1], [2, 4], ["Total", "=SUBTOTAL(109,B2:B3)"]]:
        book.active.append(row)
    book.active.add_table(Table(displayName="runs", ref="A1:B4", totalsRowCount=1))
    book.save(path := tmp_path / "runs.xlsx")
    assert means(path) == [(2.5, 0)]


def test_a_list_of_data_frames_from_r(tmp_path, session):
    (script := tmp_path / "save.R").write_text("""
        runs <- lapply(1:3, function(i) data.frame(rep = i, m = c("A", "B"), b = i * 1:2))
        saveRDS(runs, "runs.rds")
        by_rep <- setNames(runs, c("one", "two", "three"))
        by_method <- list(ols = data.frame(b = 1:2), iv = data.frame(b = 3:4))
        failed <- c(runs, list(NULL))
        rows <- lapply(1:3, function(i) c(b = i, se = 1))
        save(by_rep, by_method, failed, rows, file = "all.rda")
    """)
    session.load(script)
    expected, saved = [("A", 2, 0), ("B", 4, 0)], tmp_path / "all.rda"
    assert means(tmp_path / "runs.rds", "method", method="m") == expected
    assert means(saved, "method", method="m", object="by_rep") == expected
    assert means(saved, object="rows") == [(2, 0)]
    with pytest.raises(InputError, match="`ols`, no column holds"):
        means(saved, object="by_method")
    with pytest.raises(InputError, match="element 4 is not a data frame"):
        means(saved, object="failed")


def test_objects_that_r_saved_together(tmp_path, session):
    (script := tmp_path / "save.R").write_text("""
        runs <- data.frame(b = c(1, 2, NA, 5), m = factor(c("z", "z", "z", "a"), c("z", "a")))
        design <- data.frame(n = 1:2)
        wide <- cbind(b = c(3, 5), se = 1)
        b <- c(7, 9)
        f <- function() 1
        save(design, runs, f, file = ".RData")
        save(runs, wide, b, file = "all.rda")
    """)
    session.load(script)
    assert means(tmp_path / ".RData", "method", method="m") == [("z", 1.5, 1), ("a", 5, 0)]
    assert means(tmp_path / "all.rda", object="wide") == [(4, 0)]
    assert means(tmp_path / "all.rda", object="vectors") == [(8, 0)]
    with pytest.raises(InputError, match="several objects: runs, wide, vectors"):
        means(tmp_path / "all.rda")


@pytest.mark.parametrize("name", ["runs.dta", "runs.xlsx", "runs.rda"])
def test_a_file_of_another_kind(tmp_path, name):
    (path := tmp_path / name).write_text("b\n1\n2\n")
    with pytest.raises(InputError, match=rf"{name} is (damaged|not a file from save)"):
        means(path)


def test_null_value(tmp_path):
    runs = pd.DataFrame({"b": [1.0, 1.1, 0.9, 1.3], "se": 0.1})
    runs.to_csv(path := tmp_path / "runs.csv", index=False)

    def rejection(**options):
        summary = twinsim.summarize(runs, estimate="b", se="se", **options)
        return summary.query("measure == 'rejection'").iloc[0]

    assert rejection()["value"] == 1
    assert rejection(null_value=1)["value"] == 0.25
    assert NULL_HOLDS in rejection(null_value=1, true=1)["note"]
    assert NULL_HOLDS not in rejection(null_value=1, true=1.2)["note"]
    words = ["summarize", str(path), "--estimate", "b", "--se", "se", "--null-value", "1"]
    assert ",rejection,0.25," in CliRunner().invoke(app, words).stdout
    with pytest.raises(InputError, match="must be a finite number"):
        rejection(null_value=np.nan)
    with pytest.raises(InputError, match="`null_value` needs a test"):
        twinsim.summarize(runs, estimate="b", null_value=1)
