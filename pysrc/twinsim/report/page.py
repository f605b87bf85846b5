"""The report's page: gathers what each chapter shows and fills the template."""

import base64
import hashlib
import io
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup
from PIL import Image
from ruamel.yaml import YAML

from twinsim.figures.view import View
from twinsim.names import printable
from twinsim.report import (
    agreement,
    design,
    evidence,
    findings,
    latex,
    markup,
    solutions,
    tables,
    verdicts,
)
from twinsim.report.chapter import Chapter
from twinsim.report.messages import shortened

_TEMPLATES = Path(__file__).with_name("templates")
# These bound the page whatever the size of a study; the CSV files hold the rest.
_MAIN_CELLS = 40_000
_ALL_CELLS = 80_000
_EVIDENCE_ROWS = 400
_MESSAGE_ROWS = 200
_PDF_BYTES = 1_000_000  # a larger figure is left in its folder
_SCRIPTS = ("cells.js", "export.js", "tables.js", "paper.js", "page.js")


def render(
    folder: Path, chapters: Sequence[Chapter], views: Sequence[View], manifest: Mapping[str, Any]
) -> str:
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
        name=markup.name,
        command=markup.command,
        quoting=markup.quoting,
        source=markup.source,
        row=_row,
        commas="{:,}".format,
    )
    script = "\n".join((_TEMPLATES / name).read_text(encoding="utf-8") for name in _SCRIPTS)
    # With several studies, each gets less of the first screen.
    briefs = 5 if len(chapters) == 1 else 3
    studies = [_study(folder, *pair, briefs) for pair in zip(chapters, views, strict=True)]
    return environment.get_template("report.html").render(
        studies=studies,
        overall=agreement.overall([study["agreement"] for study in studies]),
        manifest=manifest,
        config=_yaml(manifest["config"]),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _study(folder: Path, chapter: Chapter, view: View, briefs: int) -> dict[str, Any]:
    solved = solutions.findings(view)
    found = findings.unanswered(findings.general(view, chapter.faults), chapter.findings)
    own, drawn = chapter.findings[:1], folder / view.about.name / "figures"
    shown = {
        "solved": solutions.table(view),
        "performance": tables.performance(view, _MAIN_CELLS, exact=True),
        "measures": tables.everything(view, _ALL_CELLS),
        "messages": evidence.messages(view, _MESSAGE_ROWS),
        "crosscheck": evidence.checks(view),
        "evidence": evidence.evidence(view, _EVIDENCE_ROWS),
    }
    return {
        "view": view,
        "scenarios": len(view.scenarios),
        "agreement": agreement.Agreement(view),
        "briefs": own + findings.in_brief(solved + found, briefs - 3 * len(own)),
        "losses": verdicts.losses(view.results),
        "lost": verdicts.losses_in_words(view.results),
        "grid": design.grid(view),
        "design": design.terms(view, chapter.config),
        "methods": design.methods(view, chapter.config),
        "answers": chapter.findings + [finding.text for finding in solved],
        "findings": [finding.text for finding in found],
        "faults": [shortened(fault) for fault in chapter.faults],
        "tables": shown,
        "latex": {
            name: _packed(latex.file(view, name, table))
            for name, table in shown.items()
            if table.rows
        },
        "code": _listings(chapter.code),
        "figures": [_figure(drawn, **each) for each in chapter.figures],
    }


def _yaml(config: Mapping[str, Any]) -> str:
    writer, text = YAML(typ="safe", pure=True), io.StringIO()
    writer.representer.sort_base_mapping_type_on_output = False
    writer.dump(config, text)
    return text.getvalue()


def _listings(code: Mapping[str, str]) -> list[dict[str, Any]]:
    """The first file of each language is the study itself, and the only one that is printed."""
    main = {Path(name).suffix.lower(): name for name in reversed(list(code))}
    return [
        {"name": name.replace("../", ""), "text": text, "main": name in main.values()}
        for name, text in code.items()
    ]


def _base64(data: bytes) -> Markup:
    return Markup(base64.b64encode(data).decode())


def _packed(text: str) -> Markup:
    return _base64(zlib.compress(printable(text).encode()))


def _figure(folder: Path, name: str, caption: str) -> dict[str, Any]:
    """The files themselves, so that what is shown and what is saved lose nothing."""
    png, pdf = folder / f"{name}.png", folder / f"{name}.pdf"
    with Image.open(png) as image:
        width, height = image.size
    fits = pdf.is_file() and pdf.stat().st_size <= _PDF_BYTES
    return {
        "name": name,
        "caption": caption,
        "alt": markup.spoken(caption) or name.replace("_", " "),
        "png": _base64(png.read_bytes()),
        "pdf": _base64(pdf.read_bytes()) if fits else "",
        "width": width,
        "height": height,
    }


def _row(cells: list[tables.Cell], columns: list[tables.Column]) -> Markup:
    """In Python, without the end tags that HTML lets go: there can be 100,000 cells."""
    parts = ["<tr>"]
    for (text, error, mark), (_, kind, _) in zip(cells, columns, strict=True):
        if kind == "number":  # made of digits by `numbers`, so there is nothing to escape
            parts.append(f"<td{' class=liberal' * (tables.LIBERAL_MARK in mark)}>{text}")
            parts.append(f"<i> ({error})</i>" if error else "")
            parts.append(f"<sup>{mark}</sup>" if mark else "")
        elif kind == "verdict":
            word = markup.name(text)
            parts.append(f'<td class=key><span class="badge {word}">{word}</span>')
        elif kind == "code":
            parts.append(f"<td class=code>{markup.command(text)}")
        else:
            parts.append(f"<td class={kind}>{markup.name(text)}")
    return Markup("".join(parts))
