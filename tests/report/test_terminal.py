"""The lines that end a run."""

from twinsim.report.terminal import closing_lines

PASSES = [{}, *({"check": name, "verdict": "consistent"} for name in ("independent", "theory"))]


def test_a_clean_study_takes_one_line(results):
    assert closing_lines([results([{}], PASSES)]) == [
        "trial: same draws matches; independent runs consistent; theory consistent"
    ]


def test_trouble_is_shown_with_the_commands_that_reproduce_it(results):
    # The counts of a method are repeated for each measure and target, and must count once.
    summary = [
        {"n": n, "measure": measure, "target": target, "failed": n}
        for n in (2, 3)
        for measure in ("bias", "mse")
        for target in "xy"
    ]
    checks = [
        {"n": 3, "verdict": "differs", "note": "1 against 2\ntwinsim replay one"},
        {"check": "theory", "verdict": "not checked", "note": "no exact values"},
    ]
    messages = [
        {
            "n": n,
            "occurrences": n,
            "message": "singular\n\x1b[2Jfit",
            "replay": f"twinsim replay {n}",
        }
        for n in (2, 3)
    ]
    assert closing_lines([results(summary, checks, messages)]) == [
        "trial: same draws DIFFERS; independent runs not checked; theory not checked",
        "  not checked: theory for a: no exact values",
        "  not checked: independent runs: there was nothing to compare",
        "  5 failed, of 20,000 method calls",
        "  a failed 5 times in R: singular  [2Jfit",
        "    twinsim replay 2",
        "  DIFFERS: a at n = 3 (same draws)",
        "    1 against 2",
        "    twinsim replay one",
    ]


def test_thousands_of_disagreements_take_a_few_lines_and_name_each_subject(results):
    checks = [{"n": n, "subject": name, "verdict": "differs"} for name in "ab" for n in range(1000)]
    lines = closing_lines([results([{"n": 0}], checks)])
    assert len(lines) < 10
    assert "  DIFFERS: b at n = 0 (same draws)" in lines
    assert lines[-1] == "  and 1,997 more disagreements"


def test_labels_reach_the_terminal_but_not_its_commands(results):
    checks = [
        {"sd": 3, "subject": "a(k=1)", "verdict": "differs", "note": "twinsim replay --method a"},
        {"check": "independent", "verdict": "not checked", "note": "slow"},
        {"check": "theory", "verdict": "consistent"},
    ]
    labels = {"a": r"$\bar{x}$ test", "sd": r"$\sigma_2$", "k": "Trim"}
    study = results([{"sd": 3}], checks, [{"sd": 3, "message": "singular"}], labels=labels)
    assert closing_lines([study])[1:] == [
        r"  not checked: independent runs for \bar{x} test: slow",
        r"  \bar{x} test failed 1 time in R: singular",
        r"  DIFFERS: \bar{x} test (Trim = 1) at σ_2 = 3 (same draws)",
        "    twinsim replay --method a",
    ]


def test_long_names_do_not_crowd_out_the_reason(results):
    checks = [{"subject": 60 * name, "verdict": "not checked", "note": "slow"} for name in "abcd"]
    assert closing_lines([results([{}], checks)])[1].endswith(": slow")


def test_a_count_that_is_a_lower_bound_says_so(results, build, tmp_path):
    marked = results([{"warned": 7, "failed": 2, "note": "`warned` is a lower bound"}], PASSES)
    assert "2 failed, at least 7 warned" in closing_lines([marked])[1]
    build(tmp_path, marked)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "at least 7 warned" in page
    assert "≥ 7" in page
