import shutil
import subprocess

import pytest

from twinsim.figures.view import View
from twinsim.report import latex


def test_special_characters_are_escaped():
    assert latex.text("[5%] $a_b$ & θ--") == r"{}[5\%] \$a\_b\$ \& \ensuremath{\theta}-{}-"


def test_values_stand_under_their_methods(results):
    rows = [
        {"n": 5, "method": "a", "value": -1.2345e-7, "mcse": 3e-9},
        {"n": 5, "method": "b_1", "value": 0.5, "mcse": float("nan"), "note": "infinite variance"},
        {"n": 9, "method": "b_1"},
    ]
    text = latex.tables(View(results(rows)))["comparison"]
    assert r"n & \multicolumn{2}{c}{a} & \multicolumn{2}{c}{b\_1} \\" in text
    assert r"5 & $-1.23\times10^{-7}$ & ($0.03\times10^{-7}$) & $0.5$ & \textsuperscript{a}" in text
    assert r"9 &  &  & $1.000$ & ($0.010$) \\" in text
    assert r"\textsuperscript{a}infinite variance." in text


@pytest.mark.skipif(
    not (shutil.which("pdflatex") and shutil.which("pdftotext")), reason="needs TeX and Poppler"
)
def test_tables_compile_and_print_users_text(build, odd_results, tmp_path):
    tables = build(tmp_path, odd_results)[1:]
    inputs = "".join(rf"\input{{{path.relative_to(tmp_path)}}}" for path in tables)
    (tmp_path / "paper.tex").write_text(
        r"\documentclass{article}\usepackage[T1]{fontenc}"
        rf"\usepackage{{lmodern,booktabs,graphicx,longtable}}\begin{{document}}{inputs}"
        r"\end{document}"
    )
    run = {"cwd": tmp_path, "check": True, "capture_output": True}
    subprocess.run(["pdflatex", "-interaction=nonstopmode", "paper.tex"], **run)
    printed = subprocess.run(["pdftotext", "paper.pdf", "-"], **run).stdout.decode()
    assert len(tables) == 3
    assert '=<script>alert(1)</script> $a$ 5% a_b "q"' in printed
