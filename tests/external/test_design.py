"""A design given as rows, saved in the ways that people save it."""

import math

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


def test_numbers_among_words_and_labels_like_numbers(tmp_path):
    (path := tmp_path / "design.csv").write_text("k,p,id\n5,0.5,007\nall,0.50,008\n")
    first, second = read_design(path)
    assert first == {"k": 5, "p": 0.5, "id": "007"}
    assert second == {"k": "all", "p": 0.5, "id": "008"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("n,p\n10,0.5\n20,\n", "line 3: `p` is empty, but every scenario needs a value"),
        ("n,p\n10,0.5\n20,NA\n", "line 3: `p` is 'NA'"),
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
