"""What the page says, read from its HTML."""

import re

import pytest
from bs4 import BeautifulSoup

from twinsim.report import page
from twinsim.report.verdicts import VERDICTS


def text_of(paths):
    return paths[0].read_text(encoding="utf-8")


def test_the_same_results_give_the_same_bytes_in_any_folder(build, odd_results, tmp_path):
    first, second = (build(tmp_path / name, odd_results) for name in ("one", "two"))
    assert [path.read_bytes() for path in first] == [path.read_bytes() for path in second]
    written = {path for path in (tmp_path / "one").rglob("*.*") if path.stem != "plot"}
    assert set(first) == written


def test_a_disagreement_comes_before_all_else(build, results, tmp_path):
    checks = [{"n": 1}] * 999 + [{"n": 2, "verdict": "differs", "note": "R gave 3, Python 4"}]
    text = text_of(build(tmp_path, results([{"n": 1}, {"n": 2}], checks)))
    assert text.index("R gave 3, Python 4") < text.index('id="glance"')
    assert text.count("R gave 3, Python 4") == 2  # the evidence is cut, but never of this row
    assert "Only 400 of the 1,000 rows" in text


@pytest.fixture
def read(build, results, tmp_path):
    """The texts of what a selector finds in the page of a study."""

    def page_of(*rows, **about):
        soup = BeautifulSoup(text_of(build(tmp_path, results(*rows, **about))), "html.parser")
        return lambda selector: [" ".join(each.text.split()) for each in soup.select(selector)]

    return page_of


def unpaired(subject, note):
    row = {"subject": subject, "verdict": "not checked", "note": note}
    return [row | {"check": check} for check in ("same_draws", "independent")]


def test_what_was_not_checked_is_never_a_pass(read):
    texts = read([{}], [{}, *unpaired("b", "it exists only in R")])
    assert texts("#glance .verdict")[0].startswith("Python and R agree on a:")
    [gap] = texts("#glance .gap")
    assert gap.startswith("Not compared")
    assert gap.endswith(": b (it exists only in R).")


def test_a_match_with_no_independent_run_is_no_gap(read):
    [_, independent] = unpaired("a", "R has no run of its own")
    assert read([{}], [{}, independent])("#glance .gap") == []


@pytest.mark.parametrize(
    ("checks", "words"),
    [
        ([{"verdict": "inconclusive"}], "is not known"),
        (unpaired("a", "another algorithm"), "is not known"),
        ([{"check": "theory", "verdict": "consistent"}], "is not known"),
        ([{"verdict": "consistent"}], "by statistical tests"),
        ([{}, {"check": "theory", "verdict": "differs"}], "Do not rely"),
        # The estimand is no method: its match says nothing of whether the methods agree.
        ([{"subject": "truth"}, *unpaired("a", "slow")], "is not known"),
    ],
)
def test_agreement_is_claimed_only_after_a_match(read, checks, words):
    [verdict] = read([{}], checks)("#glance .verdict")
    assert words in verdict
    assert not verdict.startswith("Python and R agree")


def test_a_study_in_one_language_says_so_once(read):
    theory = {"check": "theory", "verdict": "not checked", "note": "no exact value is given"}
    [card] = read([{}], [*unpaired("a", "it exists only in Python"), theory])(".card")
    assert card.startswith("Written in Python alone")
    assert "not checked" not in card.lower()


def test_an_inconclusive_comparison_shows_its_reason_and_is_not_green(read):
    passed = {"check": "theory", "subject": "a (r)", "verdict": "consistent", "n": 1}
    note = "mse: its variance is infinite. No difference found; would have found 0.1 in bias."
    texts = read(
        [{"n": 1}, {"n": 3}], [passed, passed | {"n": 3, "verdict": "inconclusive", "note": note}]
    )
    assert texts("[data-file$=crosscheck] .badge") == ["partly inconclusive"]
    [gap] = texts("#glance .gap")
    assert "theory: a at n = 3" in gap
    assert gap.endswith("(MSE: its variance is infinite).")


def test_a_disagreement_names_its_method_once_with_one_command(read):
    checks = [
        {"n": n, "check": check, "subject": subject, "verdict": "differs"}
        | {"note": f"Off. See: twinsim replay {check} --at n={n}"}
        for check, subject in (("theory", "a(k=1) (r)"), ("same_draws", "a(k=2)"))
        for n in (1, 2)
    ]
    texts = read([{"n": 1}, {"n": 2}], checks)
    assert texts("#disagreements strong") == ["a differs"]
    assert texts("pre.command") == ["twinsim replay same_draws --at n=1"]


def test_messages_that_differ_only_in_a_number_are_one(read):
    said = ["x1: gradient 0.5 over 2", "x1: gradient 1e-03 over 2", "x2: gradient 7 over 2"]
    texts = read([{}], (), [{"message": text, "occurrences": 2} for text in said])
    assert [text.split(", ")[1] for text in texts(".finding li")] == [
        "4 times: x1: gradient [1e-03 to 0.5] over 2",
        "2 times: x2: gradient 7 over 2",
    ]


def test_a_large_study_is_cut_and_says_so(build, results, tmp_path, monkeypatch):
    monkeypatch.setattr(page, "_MAIN_CELLS", 300)
    text = text_of(build(tmp_path, results([{"n": n} for n in range(1000)])))
    assert "Only 100 of the 1,000 scenarios" in text


def test_a_study_with_no_value_at_all_still_gets_a_page(build, results, tmp_path):
    nothing = {"value": float("nan"), "mcse": float("nan"), "failed": 10_000}
    assert "10,000 failed" in text_of(build(tmp_path, results([nothing])))


def test_texts_that_were_not_kept_are_counted_with_the_only_kind_that_was(read):
    said = [{"message": text} for text in ("step 1", "step 2", "(other messages)")]
    [finding] = [text for text in read([{}], (), said)(".finding") if "step" in text]
    assert "3 times: step [1 to 2]" in finding
    assert "(with 1 " in finding


def test_the_first_screen_prefers_a_discovery_to_the_lack_of_one(read):
    rows = [{"measure": "bias", "value": 0, "target": target} for target in "uvwx"]
    rows += [{"measure": "model_se_error", "value": 0, "target": target} for target in "uvwx"]
    rows += [{"measure": "coverage", "value": 0.95, "mcse": 0.0022, "target": t} for t in "uvwx"]
    rows[-1] |= {"value": 0.7, "mcse": 0.0046}
    rows += [
        {"measure": name, "target": t} for name in ("mse", "cost", "time", "size") for t in "uv"
    ]
    briefs = read(rows, show=["cost", "time", "size", "mse", "bias", "model_se", "coverage"])(
        ".brief"
    )
    assert len(briefs) == 5
    assert "for u, v, w and x: a covers too seldom at target = x" in briefs[-1]


def test_a_footnote_has_labels_and_no_backticks(read):
    texts = read([{"note": "`complete_only` left out `a`"}], labels={"a": "Mine"})
    assert texts(".note span")[0] == "‘complete_only’ left out Mine"


def test_a_column_that_is_blank_throughout_is_left_out(read):
    theory = {"check": "theory", "verdict": "consistent"}
    heads = read([{}], [theory])("[data-file$=crosscheck] th")
    assert heads == ["Check", "Subject", "Verdict", "Compared"]


def test_a_command_in_a_table_reads_as_it_is_typed(read):
    command = "twinsim replay s --replicate 2 --at 'law=<t>'"
    texts = read([{}], (), [{"message": "singular", "replay": command}])
    assert texts("td.code")[0].startswith(command)


def test_many_footnotes_that_differ_only_in_a_number_are_one(read):
    rows = [{"n": n, "note": f"from {n:,} of 10,000 fits"} for n in (950, 8000, 9100, 9200)]
    assert read(rows)("[data-file$=performance] .note span") == ["from [950 to 9200] of 10000 fits"]


def test_a_study_with_nothing_to_check_has_no_table_of_checks(read):
    theory = {"check": "theory", "verdict": "not checked", "note": "no exact value is given"}
    assert read([{}], [*unpaired("a", "it exists only in Python"), theory])(".badge") == []


def test_an_own_finding_replaces_the_one_whose_heading_it_takes(build, results, tmp_path):
    rows = [{}, {"method": "b", "value": 2}, {"measure": "bias"}]
    text = text_of(build(tmp_path, results(rows), findings=["**Mean squared error.** Mine."]))
    assert "Mine." in text
    assert "is lowest" not in text
    assert "is biased up" in text


def test_a_method_that_differs_is_marked_wherever_its_numbers_are(build, results, tmp_path):
    rows = [{"k": None}, {"method": "b", "k": 1, "value": 0.5}, {"method": "b", "k": 2}]
    checks = [{}, {"subject": "b(k=1)", "verdict": "differs"}]
    paths = build(tmp_path, results(rows, checks, tuning=["k"], labels={"b": "Bold"}))
    soup = BeautifulSoup(text_of(paths), "html.parser")
    for place in (".brief", ".finding", "figcaption", "[data-file$=performance]"):
        text = soup.select_one(place).text.replace("\xa0", " ")
        assert re.findall(r"Bold( \(k = \d\))?‡", text), place
        assert not re.findall(r"Bold(?!( \(k = \d\))?‡)|\ba‡", text), place
    performance, comparison = (path.read_text() for path in paths[1:3])
    # Each has a mark for the two tunings, and one at the footnote.
    assert [text.count(r"\textdaggerdbl") for text in (performance, comparison)] == [3, 3]
    assert not re.search("[\ue000-\ue002\1-\3]", soup.main.text + performance + comparison)


def test_every_verdict_is_explained(read):
    terms = read([{}], [{"verdict": "inconclusive"}])("details dt")
    assert set(VERDICTS) <= {term.lower() for term in terms}
