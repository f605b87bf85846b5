"""What went wrong in a study is in its report, and does not cost the report."""

from twinsim.report import findings
from twinsim.report.terminal import closing_lines


def test_faulty_findings_and_figures_and_odd_messages_leave_a_report(project):
    project.study(
        "s.py",
        """
        @study.method
        def m(rng):
            if rng.random() < 0.2: raise ValueError("odd \\udc80 text")
            return 1
        @study.figure
        def broken(summary): return summary["no_column"]
        @study.finding
        def wrong(summary): return 1 / 0
        @study.finding
        def right(labels): return f"{labels['m']} is {labels['here']} \\udc80."
        """,
    )
    config = "studies: {s: {python: s.py, reps: 50, figures: [], labels: {m: Mine}}}"
    project.write("config.yaml", config)
    output = project.twinsim("run", "--cores", 1, status=1)
    assert "return 1 / 0" in output
    assert "odd \\udc80 text" in output
    page = (project / "results/report.html").read_text(encoding="utf-8")
    for text in (
        "ZeroDivisionError",
        "<code>broken</code> in s.py failed: KeyError",
        "Mine is here",
    ):
        assert text in page
    assert str(project.folder) not in page
    assert "odd \\udc80 text" in project.table("s", "messages").message[0]
    assert "MISSING from the report" in project.twinsim("run", "--cores", 1, status=1)


def test_a_fault_in_a_general_finding_is_named(results, build, tmp_path, monkeypatch):
    def coverage(view):
        raise KeyError("run")

    monkeypatch.setattr(findings, "_FINDINGS", (coverage, *findings._FINDINGS))
    faults = []
    page = build(tmp_path, results([{}, {"method": "b", "value": 2}]), faults=faults)[0].read_text()
    assert "finding `coverage` failed" in faults[0]
    assert "finding <code>coverage</code> failed" in page
    assert "is lowest" in page


def test_warnings_and_messages_show_beside_many_failures(results, build, tmp_path):
    messages = [{"message": f"failure in x{i}"} for i in range(300)]
    messages += [{"problem": "warned", "message": "a fixed seed"}]
    messages += [{"problem": "message", "message": "a singular fit"}]
    study = results([{}], messages=messages)
    page = build(tmp_path, study)[0].read_text()
    # Once among the findings, and once in the table.
    assert page.count("a fixed seed") == page.count("a singular fit") == 2
    assert any("a fixed seed" in line for line in closing_lines([study]))
