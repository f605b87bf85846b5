"""The site's settings and hooks, on a tiny manual. `make docs` builds the real one."""

import re
import shutil

import pytest
from bs4 import BeautifulSoup
from mkdocs.commands.build import build
from mkdocs.config import load_config
from mkdocs.exceptions import Abort


@pytest.fixture
def site(project, repo):
    """Return a function that builds a manual of one page, and returns that page."""
    shutil.copytree(repo / "manual", project / "manual")
    settings = (repo / "mkdocs.yml").read_text().partition("\nnav:")[0]
    project.write("mkdocs.yml", settings)
    project.write("docs/style.css", "")
    project.write("examples/one/a.R", "x <- 1")
    project.write("NOTES.md", "# Notes\n\n## Old\n\n[Back](docs/index.md#start)")

    def built(text):
        project.write("docs/index.md", f"# Start\n\n{text}\n")
        build(load_config(str(project / "mkdocs.yml")))
        return opened(project / "site/index.html")

    return built


def opened(path):
    return BeautifulSoup(path.read_text("utf-8"), "html.parser")


def test_links_formulas_and_tables_read_as_in_the_repository(site, project):
    page = site(
        "[Folder](../examples/one) and [notes](../NOTES.md#old), $a < b^2$ but `d$x + d$y`.\n\n"
        "| a | b |\n| --- | --- |\n| `(1 \\| id)` | c |"
    )
    folder, notes = (link["href"] for link in page.select("[role=main] p a"))
    assert notes == "repository/NOTES.md.html#old"
    listing = project / "site" / folder
    file = listing.parent / opened(listing).select_one("[role=main] li a")["href"]
    assert opened(file).select_one("[role=main] pre").text.strip() == "x <- 1"
    assert [formula.text for formula in page.select("math")] == ["a<b2"]
    assert [cell.text for cell in page.select("td")] == ["(1 | id)", "c"]
    loaded = [tag.get("src") or tag["href"] for tag in page.select("[src], link[href]")]
    assert loaded
    assert [address for address in loaded if re.match(r"(\w+:)?//", address)] == []


@pytest.mark.parametrize("link", ["lost.md", "#lost", "../lost.py", "../NOTES.md#lost"])
def test_a_broken_link_fails_the_build(site, link):
    with pytest.raises(Abort):
        site(f"[a link]({link})")
