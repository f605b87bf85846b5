"""The reference is up to date, and has all that a user can name."""

import ast
import importlib.util
import re
from importlib import import_module

import pytest
from typer.testing import CliRunner

from twinsim.cli import app
from twinsim.config.section import Section
from twinsim.measures import MEASURES


@pytest.fixture(scope="module")
def reference(repo):
    spec = importlib.util.spec_from_file_location("reference", repo / "manual/reference.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@pytest.fixture(scope="module")
def pages(reference):
    return reference.pages()


def test_the_pages_are_up_to_date(pages, repo):
    saved = {path.name: path.read_text("utf-8") for path in (repo / "docs/reference").iterdir()}
    assert saved == pages, "Run `make reference`."


def test_the_text_has_nothing_of_this_process_or_machine(pages, repo):
    assert re.findall(rf" at 0x|{re.escape(str(repo))}", "".join(pages.values())) == []


def test_every_command_and_option_of_the_help_is_there(pages):
    def listed(heading, *words):
        text = CliRunner().invoke(app, [*words, "--help"]).output.partition(f"\n{heading}:\n")[2]
        return set(re.findall(r"(?m)^  ([\w-]+)", text.partition("\n\n")[0]))

    sections = dict(re.findall(r"(?ms)^## `(.*?)`$(.*?)(?=^## |\Z)", pages["commands.md"]))
    commands = listed("Commands")
    assert set(sections) == {"twinsim", *(f"twinsim {name}" for name in commands)}
    for name in commands:
        described = re.findall(r"(?m)^\| `(--[\w-]+)[^`]*` \| \S+", sections[f"twinsim {name}"])
        assert listed("Options", name) == {*described, "--help"}, name


def test_every_key_of_the_config_is_there_with_its_meaning(pages):
    tables = pages["config.md"].split("\n## ")[1:]
    described = [set(re.findall(r"(?m)^\| `(\w+)` \| [A-Z`]", table)) for table in tables]
    for section in Section.__subclasses__():
        assert {field.alias or name for name, field in section.model_fields.items()} in described


def test_every_export_and_everything_with_an_example_is_there(pages, repo):
    names = set()
    for package in ("twinsim", "twinsim.fits", "twinsim.ports", "twinsim.estimators"):
        names.update(import_module(package).__all__)
    for path in (repo / "pysrc/twinsim").rglob("*.py"):
        if ">>>" in (code := path.read_text("utf-8")):
            for node in ast.walk(ast.parse(code)):
                is_definition = isinstance(node, ast.FunctionDef | ast.ClassDef)
                if is_definition and ">>>" in (ast.get_docstring(node) or ""):
                    names.add(node.name)
    headings = re.findall(r"(?m)^###+ `.*\.(\w+)`$", pages["api.md"])
    missing = {name for name in names if name[0] != "_"} - set(headings)
    assert missing == {"compare"}  # Its example is for those who work on twinsim.


def test_every_measure_has_its_formula(repo):
    text = (repo / "docs/measures.md").read_text("utf-8")
    assert [name for name in MEASURES if f"`{name}`" not in text] == []


def test_a_docstring_becomes_markdown(reference):
    def scale(x: float, *, by: float = 2) -> float:
        """Multiply `d$x`, for $5.

        Args:
            x: A number, on
                two lines.
            by: The factor.

        Examples:
            >>> scale(1)
            2
        """

    assert list(reference.entry("scale", scale)) == [
        "```text\nscale(x, *, by=2)\n```",
        r"Multiply `d$x`, for \$5.",
        "**Arguments**",
        "- `x`: A number, on two lines.\n- `by`: The factor.",
        "**Examples**",
        "```pycon\n>>> scale(1)\n2\n```",
    ]
