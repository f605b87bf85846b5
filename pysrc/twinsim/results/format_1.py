"""Describing a study in format 1, whose folder holds only its tables.

The manifest beside the folder has its config, and the report has its title, aim and docstrings.
"""

import json
import warnings
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from bs4 import BeautifulSoup

from twinsim.results.folder import Description, Folder, damage_in
from twinsim.results.read import number, read_cells, read_rows
from twinsim.results.saving import REPLICATES
from twinsim.results.schema import About


def describe(folder: Folder) -> Description:
    path, content = folder.path / "summary.csv", folder["summary.csv"]
    cells, name = read_cells(path, content), folder.path.resolve().name
    with damage_in(path):
        labels = list(cells)[: list(cells).index("language")]
        runs = list(dict.fromkeys(zip(cells["method"], cells["language"], strict=True)))
    about = About(name, title=name)
    for method, language in runs:
        entry = about.methods.setdefault(method, {"languages": [], "doc": "", "unchecked": ""})
        entry["languages"].append(language)
    about.reference = next(iter(about.methods), "")
    with damage_in(folder.path.resolve().parent / "manifest.json"):
        found = _in_manifest(folder, name)
        levels, params = _take_config(about, found[0]) if found else ({}, {})
    if found:
        _take_report(about, folder, found[1])
    else:
        warnings.warn(
            f"{folder.path} is in format 1, and no manifest.json beside it describes these tables. "
            "So its title and params are unknown, and `about.alpha`, which figures draw, is taken "
            "to be 0.05. Keep the folder beside its manifest, or set `about.alpha`.",
            stacklevel=4,
        )
        levels = _levels_from_replicates(folder, {label: cells[label] for label in labels})
        about.grid = _grid(folder, labels, cells)
        about.tuning = labels[len(about.grid) :]
    rows = read_rows(path, content, about.grid, levels)
    points = list({repr(row): row for row in rows}.values()) or [{}]
    return Description(about, levels, [point | params for point in points])


def _in_manifest(folder: Folder, name: str) -> tuple[dict[str, Any], int] | None:
    """The study's config and its number. A run of this study alone leaves the manifest behind."""
    if not (path := folder.path.resolve().parent / "manifest.json").is_file():
        return None
    manifest = json.loads(path.read_bytes())
    studies, hashes = manifest["config"]["studies"], manifest["results"]
    if name not in studies or folder.changed({"summary.csv": hashes[f"{name}/summary.csv"]}):
        return None
    return studies[name], list(studies).index(name) + 1


def _take_config(
    about: About, config: dict[str, Any]
) -> tuple[dict[str, list[Any]], dict[str, Any]]:
    """Return the values of the grid and tuning columns, and the params."""
    levels = dict(config["grid"])
    for name, method in config["methods"].items():
        about.methods.get(name, {})["unchecked"] = method["unchecked"]
        for column, values in method["vary"].items():
            levels[column] = levels.get(column, []) + values
    about.grid = list(config["grid"])
    about.tuning = list(levels)[len(about.grid) :]
    about.alpha, about.values = config["alpha"], list(config["params"])
    about.reference = config["reference"] or about.reference
    about.derived = {name: derived["measure"] for name, derived in config["derived"].items()}
    about.routines = [routine["function"] for routine in config["routines"]]
    return levels, config["params"]


def _take_report(about: About, folder: Folder, number: int) -> None:
    """The page has the words, though no longer their Markdown."""
    if not (path := folder.path.resolve().parent / "report.html").is_file():
        return
    page: Any = BeautifulSoup(path.read_bytes(), "html.parser")
    if not (section := page.find(id=f"study-{number}")):
        return
    about.title = (section.h2 if "chapter" in section["class"] else page.h1).get_text()
    before_design = section.h3.find_previous_siblings()[::-1]
    about.aim = _words(part for part in before_design[1:] if part.get("class") != ["alarm"])
    for term in (
        section.find("h3", string="Methods").find_next("dl").find_all("dt", recursive=False)
    ):
        parts = term.find_next_sibling("dd").find_all(recursive=False)[:-1]
        about.methods.get(term.get_text(), {})["doc"] = _words(parts)


def _words(parts: Any) -> str:
    return "\n\n".join(part.get_text().strip() for part in parts)


def _levels_from_replicates(folder: Folder, cells: dict[str, list[str]]) -> dict[str, list[Any]]:
    """Parquet keeps the types that CSV loses."""
    parsers = {pa.int64(): int, pa.float64(): number, pa.bool_(): "True".__eq__}
    with damage_in(folder.path / REPLICATES):
        schema, levels = pq.read_schema(pa.BufferReader(folder[REPLICATES])), {}
        for name, texts in cells.items():
            parse: Any = parsers.get(schema.field(name).type, str)
            levels[name] = [parse(text) for text in dict.fromkeys(texts) if text]
    return levels


def _grid(folder: Folder, labels: list[str], cells: dict[str, list[str]]) -> list[str]:
    """The cross-check has no tuning columns. Without it, they start where a cell is empty."""
    if "crosscheck.csv" in folder.files:
        columns = read_cells(folder.path / "crosscheck.csv", folder["crosscheck.csv"])
        return [label for label in labels if label in columns]
    return labels[: next((at for at, label in enumerate(labels) if "" in cells[label]), None)]
