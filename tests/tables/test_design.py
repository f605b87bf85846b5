"""A design given as rows, saved in the ways that people save it."""

import math

import openpyxl
import pandas as pd
import pytest

from twinsim.errors import InputError
from twinsim.tables.design import read_design

CLEAN = "n,rho,df,link,paired\n10,0.5,3,none,TRUE\n2000,-0.25,Inf,log,FALSE\n"
ROWS = [
    {"n": 10, "rho": 0.5, "df": 3, "link": "none", "paired": True},
    {"n": 2000, "rho": -0.25, "df": math.inf, "link": "log", "paired": False},
]
SAVED = {
    "clean": CLEAN,
    "european": CLEAN.replace(",", ";").replace(".", ","),
    "title": "Design of the study\n\n" + CLEAN,
    "row names": '"",' + CLEAN.replace("\n1", '\n"1",1').replace("\n2", '\n"2",2'),
    "spare columns": CLEAN.replace("\n", ",,\n"),
    "short booleans": CLEAN.replace("TRUE", "T").replace("FALSE", "F"),
    "wordy title": "A, b, c, d, e, f, g\n" + CLEAN,
    "write.table": CLEAN.replace(",", " ").replace("\n1", '\n"1" 1').replace("\n2", '\n"2" 2'),
    "exponent": CLEAN.replace("2000", "2e+03"),
}


@pytest.mark.parametrize("kind", [*SAVED, "xlsx"])
def test_the_same_rows(tmp_path, kind):
    path = tmp_path / ("design.xlsx" if kind == "xlsx" else "design.csv")
    if kind == "xlsx":
        with pd.ExcelWriter(path) as book:
            pd.DataFrame({"Notes": ["A pilot"]}).to_excel(book, sheet_name="notes", index=False)
            pd.DataFrame(ROWS).to_excel(book, startrow=2)
    else:
        path.write_text(SAVED[kind])
    assert repr(read_design(path)) == repr(ROWS)


@pytest.mark.parametrize("kind", ["csv", "xlsx", "parquet"])
def test_a_value_that_does_not_apply_is_none(tmp_path, kind):
    frame = pd.DataFrame({"dist": ["normal", "t"], "df": [None, 3], "tails": [None, "both"]})
    path = tmp_path / f"design.{kind}"
    if kind == "parquet":
        frame.to_parquet(path)
    else:
        (frame.to_csv if kind == "csv" else frame.to_excel)(path, na_rep="NA")
    assert read_design(path) == [
        {"dist": "normal", "df": None, "tails": None},
        {"dist": "t", "df": 3, "tails": "both"},
    ]


@pytest.mark.parametrize(
    ("top", "merged"),
    [
        ([["n", "p"], []], ["A1:A2", "B1:B2"]),
        ([["n", "p"], [], []], ["A1:A3", "B1:B3"]),
        ([["n", "Outcome"], [None, "p"]], ["A1:A2"]),
        ([["Design"], [], ["n", "p"]], ["A1:B2"]),
    ],
)
def test_merged_headings_are_no_scenario(tmp_path, top, merged):
    book = openpyxl.Workbook()
    for row in [*top, [10, 0.5], [20, 0.6]]:
        book.active.append(row)
    for cells in merged:
        book.active.merge_cells(cells)
    book.save(path := tmp_path / "design.xlsx")
    assert read_design(path) == [{"n": 10, "p": 0.5}, {"n": 20, "p": 0.6}]


def test_numbers_among_words_and_labels_like_numbers(tmp_path):
    (path := tmp_path / "design.csv").write_text("k,p,id\n5,0.5,007\nall,5e-1,008\n")
    first, second = read_design(path)
    assert first == {"k": 5, "p": 0.5, "id": "007"}
    assert second == {"k": "all", "p": 0.5, "id": "008"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("n,p\n10,0.5\n20,\n", "line 3: `p` is empty, but every scenario needs a value"),
        ("n,p\n10,0.5\n20,#DIV/0!\n", "line 3: `p` is '#DIV/0!'"),
        ("v,n\n1.1,10\n1.10,20\n1.2,30\n", "line 3: `v` is '1.10', the same number as '1.1'"),
        ("v;n\n2.20;10\nold;20\n2.2;30\n", "line 4: `v` is '2.2', the same number"),
        ("n,p\nsize,risk\n10,0.5\n20,0.6\n", "line 2: .* second header"),
        ("n,p\n10,0.1\n20,0.2\n50,0.3\nSumme,0.6\n", "line 5: .* row of totals"),
        ("n,arm\n10,a\nn,arm\n20,b\n", "line 3: .* as in the header"),
        ("n,p\n10,5%\n", "Write the number out"),
        ("n,p\n10,1/3\n", "Write the number out"),
        ('n,p\n"2,000",0.5\nall,0.5\n', "line 2: `n` is '2,000'"),
        ("n,,p\n10,1,0.5\n", "column 2 has values, but no heading"),
        ("n,p\n10,0.5\n20,(0.5)\n", "line 3: .* among numbers"),
        ("n,p\n10,0.5\n20,about 0.5\n", "line 3: .* among numbers"),
        ("n,n\n1,2\n", "2 columns named `n`"),
        ("10,0.5\n20,0.5\n", "needs a row of headings"),
    ],
)
def test_what_would_be_misread_is_refused(tmp_path, text, message):
    (path := tmp_path / "design.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_design(path)
