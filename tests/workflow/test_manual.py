"""The manual's examples, run as a reader would."""

import doctest
import re
import shlex
import subprocess
import sys

import pytest

from twinsim.config import Config, MethodConfig, StudyConfig
from twinsim.measures import MEASURES


def blocks(page):
    return re.findall(r"(?ms)^```(\w+)\n(.*?)^```$", page.read_text(encoding="utf-8"))


@pytest.mark.parametrize(
    "page",
    [
        "README.md",
        pytest.param("docs/tutorial.md", marks=pytest.mark.long),
        pytest.param("docs/paper.md", marks=pytest.mark.long),
    ],
)
def test_a_page_does_what_it_shows(project, repo, page):
    commands = 0
    for language, text in blocks(repo / page):
        if named := re.match(r"# (\w+\.\w+)\n", text):
            project.write(named[1], text)
        elif language == "python":
            subprocess.run([sys.executable, "-c", text], cwd=project.folder, check=True)
        elif language == "console":
            for command, shown in re.findall(r"(?m)^\$ twinsim (.*)\n((?:[^$].*\n)*)", text):
                output = project.twinsim(*shlex.split(command), status=int("DIFFERS" in shown))
                assert doctest.OutputChecker().check_output(shown, output, doctest.ELLIPSIS), output
                commands += 1
    assert commands >= 2


def test_the_module_example(project, repo):
    project.write("Snakefile", dict(blocks(repo / "docs/clusters.md"))["snakemake"])
    project.study("m.py", "@study.method\ndef m(rng): return rng.random()")
    project.write("studies.yaml", "studies: {s: {python: m.py}}")
    output = project.snakemake("-n", "sims_all", snakefile="Snakefile")
    assert "sims/results/s/summary.csv" in output


def test_the_references_name_every_key_and_measure(repo):
    fields = Config.model_fields | StudyConfig.model_fields | MethodConfig.model_fields
    keys = [field.alias or name for name, field in fields.items()]
    for page, names in [("config.md", keys), ("measures.md", MEASURES)]:
        text = (repo / "docs" / page).read_text(encoding="utf-8")
        assert [name for name in names if not re.search(rf"`{name}[`:]", text)] == []


def test_links_lead_somewhere(repo):
    for page in [repo / "README.md", *repo.glob("docs/**/*.md")]:
        links = re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8"))
        for link, anchor in links:
            target = page.parent / link if link else page
            assert target.exists(), f"{page.name}: {link}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.M)
                anchors = [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
                assert anchor in anchors, f"{page.name}: {link}#{anchor}"
