"""The report's page. This gathers what each chapter shows, and fills the templates."""

import base64
import hashlib
import io
import json
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup
from PIL import Image
from ruamel.yaml import YAML

from twinsim.figures.view import View
from twinsim.figures.words import counted, shortened
from twinsim.names import printable
from twinsim.report import (
    agreement,
    calls,
    crosscheck_tables,
    design,
    differing,
    findings,
    latex,
    markup,
    messages,
    solutions,
    tables,
)
from twinsim.report.chapter import Chapter
from twinsim.report.footnotes import LIBERAL_MARK
from twinsim.report.text_table import Cell, Column, TextTable

_TEMPLATES = Path(__file__).with_name("templates")
_SCRIPTS = (
    *("cells.js", "export.js", "latex.js", "search.js", "memory.js", "pinning.js", "tables.js"),
    *("paper.js", "figures.js", "page.js"),
)
# These bound the page whatever the size of a study. The CSV files hold the rest.
_MAIN_CELLS = 40_000
_ALL_CELLS = 80_000
_EVIDENCE_ROWS = 400
_MESSAGE_ROWS = 200
_PDF_BYTES = 1_000_000  # A larger figure is left in its folder.
_BRIEFS_PER_OWN_FINDING = 3  # A study's own finding takes the room of so many general ones.


def render(
    folder: Path, chapters: Sequence[Chapter], views: Sequence[View], manifest: Mapping[str, Any]
) -> str:
    """Return report.html. `folder` is the results folder, which has the figures."""
    script = "\n".join((_TEMPLATES / name).read_text(encoding="utf-8") for name in _SCRIPTS)
    # With several studies, each gets less of the first screen.
    most_briefs = 5 if len(chapters) == 1 else 3
    studies = [
        _study(folder, chapter, view, most_briefs)
        for chapter, view in zip(chapters, views, strict=True)
    ]
    return _template().render(
        studies=studies,
        overall=agreement.overall([study["agreement"] for study in studies]),
        manifest=manifest,
        config=_yaml(manifest["config"]),
        script=Markup(script),
        # The page's security policy lets only the script with this hash run.
        script_hash=_base64(hashlib.sha256(script.encode()).digest()),
    )


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(
        markdown=markup.markdown,
        inline=markup.inline,
        plain=markup.plain,
        command=markup.command,
        with_code=markup.with_code,
        source=markup.source,
        row=_row,
        counted=counted,
    )
    return environment.get_template("report.html")


def _study(folder: Path, chapter: Chapter, view: View, most_briefs: int) -> dict[str, Any]:
    """Return all that the templates know as `study`."""
    solved = solutions.findings(view)
    general = findings.not_replaced(findings.general(view, chapter.faults), chapter.findings)
    own_briefs = chapter.findings[:1]
    room = most_briefs - _BRIEFS_PER_OWN_FINDING * len(own_briefs)
    shown_tables = _tables(view)
    return {
        "view": view,
        "scenarios": len(view.grid.scenarios),
        "agreement": agreement.Agreement(view),
        "doubt": differing.warning(view),
        # A SimDesign script's values are tested only if the config says what they should be.
        "has_tests": not view.about.simdesign or bool(view.about.nominal or view.about.better),
        "has_cases": len(view.targets) > 1 and len(view.grid.scenarios) > 1,
        "briefs": own_briefs + findings.in_brief(solved + general, room),
        "calls": calls.call_counts(view.results),
        "problems": calls.problems_in_words(view.results),
        "grid": design.grid(view),
        "design": design.terms(view, chapter.config),
        "methods": design.methods(view, chapter.config),
        "answers": chapter.findings + [finding.text for finding in solved],
        "findings": [finding.text for finding in general if finding.text],
        "faults": [shortened(fault) for fault in chapter.faults],
        "tables": shown_tables,
        "latex": {
            name: _compressed(latex.pieces(view, name, table))
            for name, table in shown_tables.items()
            if table.rows
        },
        "code": _listings(chapter.code),
        "figures": [
            _figure(folder / view.about.name / "figures", **figure) for figure in chapter.figures
        ],
    }


def _tables(view: View) -> dict[str, TextTable]:
    return {
        "solved": solutions.table(view),
        "performance": tables.performance(view, _MAIN_CELLS, exact=True),
        "measures": tables.everything(view, _ALL_CELLS),
        "messages": messages.table(view, _MESSAGE_ROWS),
        "crosscheck": crosscheck_tables.by_subject(view),
        "evidence": crosscheck_tables.evidence(view, _EVIDENCE_ROWS),
    }


def _yaml(config: Mapping[str, Any]) -> str:
    writer = YAML(typ="safe", pure=True)
    writer.representer.sort_base_mapping_type_on_output = False
    text = io.StringIO()
    writer.dump(config, text)
    return text.getvalue()


def _listings(code: Mapping[str, str]) -> list[dict[str, Any]]:
    """Return the code files. The first of each language is the study itself, which is "main"."""
    first_by_suffix: dict[str, str] = {}
    for name in code:
        first_by_suffix.setdefault(Path(name).suffix.lower(), name)
    return [
        {"name": name.replace("../", ""), "text": text, "main": name in first_by_suffix.values()}
        for name, text in code.items()
    ]


def _figure(folder: Path, name: str, caption: str) -> dict[str, Any]:
    """Return a figure with its very files, so that what is shown and saved loses nothing."""
    png, pdf = folder / f"{name}.png", folder / f"{name}.pdf"
    with Image.open(png) as image:
        width, height = image.size
    has_small_pdf = pdf.is_file() and pdf.stat().st_size <= _PDF_BYTES
    return {
        "name": name,
        "caption": caption,
        "alt": markup.alt_text(caption) or name.replace("_", " "),
        "png": _base64(png.read_bytes()),
        "pdf": _base64(pdf.read_bytes()) if has_small_pdf else "",
        "width": width,
        "height": height,
    }


def _base64(data: bytes) -> Markup:
    return Markup(base64.b64encode(data).decode())


def _compressed(value: Any) -> Markup:
    return _base64(zlib.compress(printable(json.dumps(value, ensure_ascii=False)).encode()))


def _row(cells: list[Cell], columns: list[Column]) -> Markup:
    """Return a table's row as HTML.

    There can be 100,000 cells, so this is no template, and it leaves out the optional end tags.
    """
    parts = ["<tr>"]
    for cell, column in zip(cells, columns, strict=True):
        if column.kind == "number":  # The text comes from `numbers`, and needs no escaping.
            start = "<td class=liberal>" if LIBERAL_MARK in cell.mark else "<td>"
            error = f"<i> ({cell.error})</i>" if cell.error else ""
            mark = f"<sup>{cell.mark}</sup>" if cell.mark else ""
            parts.append(f"{start}{cell.text}{error}{mark}")
        elif cell.mark:
            parts.append(
                f"<td class=key><span>{markup.plain(cell.text)}</span>{markup.DIFFERS_MARK}"
            )
        elif column.kind == "verdict":
            verdict = markup.plain(cell.text)
            parts.append(f'<td class=key><span class="badge {verdict}">{verdict}</span>')
        elif column.kind == "code":
            parts.append(f"<td class=code>{markup.command(cell.text)}")
        else:
            parts.append(f"<td class={column.kind}>{markup.plain(cell.text)}")
    return Markup("".join(parts))
