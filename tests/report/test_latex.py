"""The tables for a paper, as text and as pdfLaTeX prints them."""

import shutil
import subprocess

import pytest

from twinsim.config.label_math import marked
from twinsim.figures.view import View
from twinsim.report import latex, latex_text


def test_special_characters_are_escaped():
    assert latex_text.text("[5%] $a_b$ & θ--") == r"{}[5\%] \$a\_b\$ \& \ensuremath{\theta}-{}-"


@pytest.mark.parametrize(
    "label",
    [r"$\input{a}$", r"$\text{\write1{a}}$", "$^^5cinput{a}$", "$a}{$", r"$a\\b$", r"$\nosuch$"],
)
def test_a_formula_that_is_not_mathematics_stays_text(label):
    assert latex_text.text(marked(label)) == latex_text.text(label)


def test_a_formula_may_use_symbols_by_name():
    formula = r"$\hat\theta \approx \sqrt{\pi}$"
    assert latex_text.text(marked(formula)) == formula


def test_values_stand_under_their_methods(results):
    rows = [
        {"n": 5, "method": "a", "value": -1.2345e-7, "mcse": 3e-9},
        {"n": 5, "method": "b_1", "value": 0.5, "mcse": float("nan"), "note": "infinite variance"},
        {"n": 9, "method": "b_1"},
    ]
    text = latex.files(View(results(rows)))["comparison"]
    assert r"n & \multicolumn{2}{c}{a} & \multicolumn{2}{c}{b\_1} \\" in text
    assert r"5 & $-1.23\times10^{-7}$ & ($0.03\times10^{-7}$) & $0.5$ & \textsuperscript{a}" in text
    assert r"9 &  &  & $1.000$ & ($0.010$) \\" in text
    assert r"\textsuperscript{a}infinite variance." in text


needs_tex = pytest.mark.skipif(
    not (shutil.which("pdflatex") and shutil.which("pdftotext")), reason="needs TeX and Poppler"
)


def printed(folder, tables):
    inputs = "".join(rf"\input{{{path.relative_to(folder)}}}" for path in tables)
    (folder / "paper.tex").write_text(
        r"\documentclass{article}\usepackage[T1]{fontenc}\usepackage[a4paper,margin=25mm]{geometry}"
        rf"\usepackage{{lmodern,booktabs,graphicx,longtable}}\begin{{document}}{inputs}"
        r"\end{document}"
    )
    run = {"cwd": folder, "check": True, "capture_output": True}
    subprocess.run(["pdflatex", "-interaction=nonstopmode", "paper.tex"], **run)
    return subprocess.run(["pdftotext", "paper.pdf", "-"], **run).stdout.decode()


@needs_tex
def test_tables_compile_and_print_users_text(build, odd_results, tmp_path):
    tables = build(tmp_path, odd_results)[1:]
    assert len(tables) == 3
    assert '=<script>alert(1)</script> $a$ 5% a_b "q"' in " ".join(
        printed(tmp_path, tables).split()
    )


@needs_tex
def test_a_wide_table_with_formulas_fits_the_page(build, results, tmp_path):
    names = [f"m{i}" for i in range(20)]
    rows = [
        {"n": n, "measure": m, "value": 100 + i} for n in range(40) for i, m in enumerate(names)
    ]
    labels = {"n": r"$\hat\theta_1 \le θ$, in %", "m0": "A heading that needs several lines"}
    text = printed(tmp_path, build(tmp_path, results(rows, show=names, labels=labels))[1:])
    assert [text.count(f"{100 + i}.000") for i in range(20)] == [40] * 20
    assert "≤ θ, in %" in text
    assert "Overfull \\hbox" not in (tmp_path / "paper.log").read_text(errors="replace")


@needs_tex
def test_long_names_from_the_code_fit_the_page_and_leave_room_for_numbers(
    build, long_names, tmp_path
):
    performance = build(tmp_path, long_names)[1]
    assert "Part 4" not in performance.read_text()
    assert printed(tmp_path, [performance]).count("1.000") == 5 * 16
    assert "Overfull \\hbox" not in (tmp_path / "paper.log").read_text(errors="replace")
