"""The report's page: gathers what each chapter shows and fills the template."""

import base64
import hashlib
import io
from collections.abc import Mapping, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup, escape
from PIL import Image
from ruamel.yaml import YAML

from twinsim.figures.view import View
from twinsim.report import design, findings, markup, tables, verdicts
from twinsim.report.chapter import Chapter

_TEMPLATES = Path(__file__).with_name("templates")
# These bound the page whatever the size of a study; the CSV files hold the rest.
_MAIN_CELLS = 40_000
_ALL_CELLS = 80_000
_EVIDENCE_ROWS = 400
_MESSAGE_ROWS = 200
_DISAGREEMENTS = 5
_PIXELS = 1600  # the widest that an embedded figure need be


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
        markdown=markup.markdown, source=markup.source, row=_row, commas="{:,}".format
    )
    script = (_TEMPLATES / "tables.js").read_text(encoding="utf-8")
    with ThreadPoolExecutor(2) as threads:
        studies = [_study(folder, *pair, threads) for pair in zip(chapters, views, strict=True)]
    return environment.get_template("report.html").render(
        studies=studies,
        checks=verdicts.CHECKS,
        manifest=manifest,
        config=_yaml(manifest["config"]),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _study(folder: Path, chapter: Chapter, view: View, threads: Executor) -> dict[str, Any]:
    results, about = chapter.results, view.about
    first, total = verdicts.disagreements(results, _DISAGREEMENTS)
    files = [folder / about.name / "figures" / f"{each['name']}.png" for each in chapter.figures]
    images = threads.map(_image, files)  # Pillow works beside Python, while the tables are made
    return {
        "name": about.name,
        "title": about.title or about.name,
        "aim": about.aim,
        "scenarios": len(view.scenarios),
        "standings": verdicts.standings(results),
        "unchecked": verdicts.few(verdicts.unchecked(results), 8),
        "disagreements": [row | {"note": tables.shortened(row["note"])} for row in first],
        "differing": total,
        "losses": verdicts.losses(results),
        "grid": design.grid(view),
        "design": design.terms(view, chapter.config),
        "methods": design.methods(view, chapter.config),
        "own_findings": chapter.findings,
        "findings": findings.general(view, chapter.faults),
        "faults": [tables.shortened(fault) for fault in chapter.faults],
        "main": tables.performance(view, _MAIN_CELLS),
        "everything": tables.everything(view, _ALL_CELLS),
        "messages": tables.messages(results, _MESSAGE_ROWS),
        "checks": tables.checks(results),
        "evidence": tables.evidence(view, _EVIDENCE_ROWS),
        "code": _listings(chapter.code),
        "figures": [each | image for each, image in zip(chapter.figures, images, strict=True)],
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


def _image(path: Path) -> dict[str, Any]:
    """A figure as a PNG of 256 colours, which looks the same at a third of the size."""
    with Image.open(path) as original:
        image = original.convert("RGB")
    image.thumbnail((_PIXELS, 3 * _PIXELS))
    buffer = io.BytesIO()
    image.quantize(method=Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE).save(buffer, "png")
    data = base64.b64encode(buffer.getvalue()).decode()
    return {"data": data, "width": image.width, "height": image.height}


def _row(cells: list[tables.Cell], columns: list[tables.Column]) -> Markup:
    """In Python, without the end tags that HTML lets go: there can be 100,000 cells."""
    parts = ["<tr>"]
    for (text, error, exact, mark), (_, kind) in zip(cells, columns, strict=True):
        if kind == "number":  # made of digits by `numbers`, so there is nothing to escape
            parts.append(f"<td>{text}")
            parts.append(f"<i> ({error})</i>" if error else "")
            parts.append(f"<sup>{mark}</sup>" if mark else "")
            parts.append(f"<small>{exact}</small>" if exact else "")
        elif kind == "verdict":
            parts.append(f'<td class=key><span class="badge {escape(text)}">{escape(text)}</span>')
        else:
            parts.append(f"<td class={kind}>{escape(text)}")
    return Markup("".join(parts))
