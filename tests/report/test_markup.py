"""Markdown and formulas as HTML."""

import html
import re

import pytest

from twinsim.report import markup


def test_formulas_become_mathml():
    text = markup.markdown(r"Risk $\frac{\theta}{n} < \mathbb{R}$ costs $5 or $6.")
    assert "<mfrac>" in text
    assert "<mi>θ</mi>" in text
    assert "ℝ" in text
    assert "costs $5 or $6." in text


@pytest.mark.parametrize("formula", [r"$\frac{a$", r"$\left( a$", "$a_b_c$"])
def test_a_faulty_formula_does_not_stop_the_report(formula):
    assert "a" in html.unescape(re.sub("<[^>]*>", "", markup.markdown(formula)))


def test_a_formula_keeps_its_meaning_in_an_alternative_text():
    caption = "Risk of *both*\nagainst $\\theta^2 / n$.\n\nSee `a_b`."
    assert markup.alt_text(caption) == "Risk of both against θ^2 / n. See a_b."


def test_a_fault_sets_names_as_code_and_the_rest_as_text():
    assert markup.with_code("`<f>` failed: <b>") == "<code>&lt;f&gt;</code> failed: &lt;b&gt;"
