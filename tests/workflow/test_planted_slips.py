"""The classic slips, planted in copies of the bundled studies."""

import re
import shutil

import pytest
from ruamel.yaml import YAML

pytestmark = pytest.mark.long

SLIPS = {
    "james_stein": {"python": ("by=N - 2", "by=N - 1"), "r": ("(N - 2)", "(N - 1)")},
    "poisson": {"python": ("rate=1", "rate=2"), "r": ("(n + 1)", "(n + 2)")},
}
SLIPPED_METHOD = {"james_stein": "james_stein", "poisson": "bayes"}
BOTH = ["python", "r"]


def write_studies(project, repo, slips):
    """Copy the bundled studies, plant a slip in the given languages of each, and return them."""
    for folder in ("pysrc/studies", "rsrc"):
        shutil.copytree(repo / folder, project / folder)
    bundled = YAML(typ="safe").load(repo / "config/config.yaml")["studies"]
    studies = {name: bundled[name] for name in slips}
    # Each scenario costs a cross-check, and fewer of them make no slip easier to find.
    studies["james_stein"]["grid"]["N"] = [3, 10]
    studies["poisson"]["grid"]["theta"] = [0.1, 5]
    studies["poisson"]["routines"][0]["args"] |= {"B": 200, "points": 10}
    for name, study in studies.items():
        study |= {language: study[language].removeprefix("../") for language in BOTH}
        study |= {"figures": [], "routines": study["routines"][:1]}
        for language in slips[name]:
            project.edit(study[language], *SLIPS[name][language])
    YAML().dump({"studies": studies}, project / "config.yaml")
    return studies


@pytest.mark.parametrize(
    "slips",
    [
        {"james_stein": ["python"], "poisson": ["r"]},
        {"james_stein": ["r"], "poisson": ["python"]},
        {"james_stein": BOTH, "poisson": BOTH},
    ],
    ids=["python and r", "r and python", "both in both"],
)
def test_a_slip_fails_the_build_with_its_evidence_and_again(project, repo, slips):
    studies = write_studies(project, repo, slips)
    output = project.twinsim("run", status=1)
    for name, languages in slips.items():
        assert re.search(rf"(?m)^{name}: .*DIFFERS", output)
        table = project.table(name, "crosscheck")
        failed = table[table.verdict == "differs"]
        if languages == BOTH:  # The languages agree, so only theory can tell.
            assert set(failed.check) == {"theory"}
        else:
            methods = set(failed.subject[failed.check == "same_draws"])
            assert SLIPPED_METHOD[name] in methods
            assert "mle" not in methods
            assert failed.subject.str.startswith(studies[name]["routines"][0]["function"]).any()
    evidence = project.results()
    assert "report.html" in evidence
    assert "DIFFERS" in project.twinsim("run", status=1)
    assert project.results() == evidence
