import html
import re

import pytest

from twinsim.report import markup, page


def text_of(paths):
    return paths[0].read_text(encoding="utf-8")


def test_the_same_results_give_the_same_bytes_in_any_folder(build, odd_results, tmp_path):
    first, second = (build(tmp_path / name, odd_results) for name in ("one", "two"))
    assert [path.read_bytes() for path in first] == [path.read_bytes() for path in second]
    written = {path for path in (tmp_path / "one").rglob("*.*") if path.suffix != ".png"}
    assert set(first) == written


def test_a_disagreement_comes_before_all_else(build, results, tmp_path):
    checks = [{"n": 1}] * 999 + [{"n": 2, "verdict": "differs", "note": "R gave 3, Python 4"}]
    text = text_of(build(tmp_path, results([{"n": 1}, {"n": 2}], checks)))
    assert text.index("R gave 3, Python 4") < text.index("<h2>At a glance")
    assert text.count("R gave 3, Python 4") == 2  # the evidence is cut, but never of this row
    assert "Only 400 of the 1,000 rows" in text


def test_what_was_not_checked_is_never_a_pass(build, results, tmp_path):
    checks = [{}, {"subject": "b", "verdict": "not checked", "note": "only in R"}]
    text = text_of(build(tmp_path, results([{}], checks)))
    glance = text[text.index('id="glance"') : text.index("</section>")]
    badges = re.findall(r'class="badge[^>]*>([^<]*)', glance)
    assert badges == ["matches, in part", "not checked", "not checked"]
    assert "same draws for b: only in R" in glance


def test_a_large_study_is_cut_and_says_so(build, results, tmp_path, monkeypatch):
    monkeypatch.setattr(page, "_MAIN_CELLS", 300)
    text = text_of(build(tmp_path, results([{"n": n} for n in range(1000)])))
    assert "Only 100 of the 1,000 scenarios" in text


def test_a_study_with_no_value_at_all_still_gets_a_page(build, results, tmp_path):
    nothing = {"value": float("nan"), "mcse": float("nan"), "failed": 10_000}
    assert "10,000 failed" in text_of(build(tmp_path, results([nothing])))


def test_formulas_become_mathml():
    text = markup.markdown(r"Risk $\frac{\theta}{n} < \mathbb{R}$ costs $5 or $6.")
    assert "<mfrac>" in text
    assert "<mi>θ</mi>" in text
    assert "ℝ" in text
    assert "costs $5 or $6." in text


@pytest.mark.parametrize("formula", [r"$\frac{a$", r"$\left( a$", "$a_b_c$"])
def test_a_faulty_formula_does_not_stop_the_report(formula):
    assert "a" in html.unescape(re.sub("<[^>]*>", "", markup.markdown(formula)))
