"""The classic slips, planted in copies of the bundled studies."""

import shutil

import pytest
from ruamel.yaml import YAML

SLIPS = {
    "james_stein": {"python": ("by=N - 2", "by=N - 1"), "r": ("(N - 2)", "(N - 1)")},
    "poisson": {"python": ("rate=1", "rate=2"), "r": ("(n + 1)", "(n + 2)")},
}


@pytest.mark.parametrize(
    ("name", "languages"),
    [
        ("james_stein", ["python"]),
        ("james_stein", ["r"]),
        ("poisson", ["python", "r"]),
        pytest.param("poisson", ["python"], marks=pytest.mark.long),
        pytest.param("poisson", ["r"], marks=pytest.mark.long),
        pytest.param("james_stein", ["python", "r"], marks=pytest.mark.long),
    ],
)
def test_a_slip_fails_the_build_with_its_evidence_and_again(project, repo, name, languages):
    for folder in ("pysrc/studies", "rsrc"):
        shutil.copytree(repo / folder, project / folder)
    study = YAML(typ="safe").load(repo / "config/config.yaml")["studies"][name]
    study |= {key: study[key].removeprefix("../") for key in ("python", "r")} | {"figures": []}
    study["routines"] = study["routines"][:1]
    if name == "poisson":
        study["grid"]["theta"] = [0.1, 1, 2, 5, 10]
        study["routines"][0]["args"] |= {"B": 200, "points": 10}
    YAML().dump({"studies": {name: study}}, project / "config.yaml")
    for language in languages:
        project.edit(study[language], *SLIPS[name][language])

    assert "DIFFERS" in project.twinsim("run", status=1)
    table = project.table(name, "crosscheck")
    failed = table[table.verdict == "differs"]
    if len(languages) == 2:
        assert set(failed.check) == {"theory"}
    else:
        methods = set(failed.subject[failed.check == "same_draws"])
        assert {"poisson": "bayes"}.get(name, name) in methods
        assert "mle" not in methods
        assert failed.subject.str.startswith(study["routines"][0]["function"]).any()
    evidence = project.results()
    assert "report.html" in evidence
    assert "DIFFERS" in project.twinsim("run", status=1)
    assert project.results() == evidence
