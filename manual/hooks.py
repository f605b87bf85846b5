"""MkDocs hooks, with which the same Markdown reads well on the site and in the repository.

- A link may lead out of docs/, to a file or a folder. The site gets a page that shows it.
- A `$formula$` becomes MathML, so the site needs no script or font from elsewhere.
- In a table, the repository's viewer needs `\\|` for a bar in code, and MkDocs a plain one.
"""

import html
import os
import posixpath
import re
from pathlib import Path

from latex2mathml.converter import convert
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files, InclusionLevel
from mkdocs.structure.pages import Page

OUTSIDE = "repository"  # the site's folder for what lies outside docs/
LINK = re.compile(r"(?<=\]\()(?![a-z]+:)[^)#\s]+")
FORMULA = re.compile(r'(?s)<(span|div) class="arithmatex">\\[(\[](.*?)\\[)\]]</\1>')
LANGUAGES = {".py": "python", ".R": "r", ".yaml": "yaml", ".sh": "sh", ".json": "json"}
NOT_SOURCES = {"__pycache__", "results", "logs"}


def on_files(files: Files, config: MkDocsConfig) -> Files:
    """Add a page for each thing outside docs/ that a page links to, and point the links there."""
    docs = Path(config.docs_dir)
    # Each page with the folder in which its links start. The list grows as pages are added.
    pages = [(page, (docs / page.src_uri).parent) for page in files.documentation_pages()]
    for page, folder in pages:
        text = page.content_string
        for link in reversed(list(LINK.finditer(text))):
            target = Path(os.path.normpath(folder / link[0]))
            if not (target.exists() and target.is_relative_to(docs.parent)):
                continue  # MkDocs reports it.
            address = _address(target, docs)
            if not target.is_relative_to(docs) and not files.get_file_from_path(address):
                added = File.generated(
                    config,
                    address,
                    content=_shown(target, docs.parent),
                    inclusion=InclusionLevel.NOT_IN_NAV,
                )
                files.append(added)
                pages.append((added, target if target.is_dir() else target.parent))
            relative = posixpath.relpath(address, posixpath.dirname(page.src_uri) or ".")
            text = text[: link.start()] + relative + text[link.end() :]
        if text != page.content_string:
            page.content_string = text
    return files


def _address(target: Path, docs: Path) -> str:
    """Return the path on the site of a file or a folder of the repository."""
    if target.is_relative_to(docs):
        return target.relative_to(docs).as_posix()
    path = f"{OUTSIDE}/{target.relative_to(docs.parent).as_posix()}"
    # MkDocs would take a README.md for its folder's index, and `a.R.md` keeps apart from `a.py.md`.
    return f"{path}/index.md" if target.is_dir() else f"{path}.md"


def _shown(target: Path, root: Path) -> str:
    """Return Markdown that shows a file, or lists a folder."""
    title = f"# {target.relative_to(root).as_posix()}"
    if target.is_dir():
        names = sorted(set(os.listdir(target)) - NOT_SOURCES)
        return "\n".join([title, "", *(f"- [{name}]({name})" for name in names if name[0] != ".")])
    text = target.read_text(encoding="utf-8")
    if target.suffix == ".md":
        return text
    return f"{title}\n\n`````{LANGUAGES.get(target.suffix, 'text')}\n{text}\n`````"


def on_page_markdown(markdown: str, page: Page, config: MkDocsConfig, files: Files) -> str:
    def with_plain_bars(row: re.Match[str]) -> str:
        return re.sub(r"`[^`]*`", lambda code: code[0].replace(r"\|", "|"), row[0])

    return re.sub(r"(?m)^\|.*", with_plain_bars, markdown)


def on_page_content(content: str, page: Page, config: MkDocsConfig, files: Files) -> str:
    def as_mathml(formula: re.Match[str]) -> str:
        display = "block" if formula[1] == "div" else "inline"
        return convert(html.unescape(formula[2]), display=display)

    return FORMULA.sub(as_mathml, content)
