"""Describing a study in format 1, whose folder holds only its tables.

The manifest beside the folder has its config, and the report has its title, aim and docstrings.
"""

import json
import warnings
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq
from bs4 import BeautifulSoup

from twinsim.results.folder import Description, Folder, damage_in
from twinsim.results.read import Cells, Levels, number, read_cells, read_rows
from twinsim.results.saving import REPLICATES
from twinsim.results.schema import About

_PARSERS: dict[pa.DataType, Callable[[str], Any]] = {
    pa.int64(): int,
    pa.float64(): number,
    pa.bool_(): lambda text: text == "True",
}


class _ManifestEntry(NamedTuple):
    config: dict[str, Any]
    chapter: int  # the study's number in the report


def describe(folder: Folder) -> Description:
    """Piece together what a later format keeps in study.json."""
    path, content = folder.path / "summary.csv", folder["summary.csv"]
    cells = read_cells(path, content)
    with damage_in(path):
        about = _about_from_summary(folder.path.resolve().name, cells)
        label_columns = list(cells)[: list(cells).index("language")]
    with damage_in(folder.path.resolve().parent / "manifest.json"):
        if entry := _find_in_manifest(folder, about.name):
            levels = _levels_from_config(entry.config)
            _fill_from_config(about, entry.config, levels)
    if entry:
        _fill_from_report(about, folder, entry.chapter)
    else:
        warnings.warn(
            f"{folder.path} is in format 1, and no manifest.json beside it describes these tables. "
            "So its title and params are unknown, and `about.alpha`, which figures draw, is taken "
            "to be 0.05. Keep the folder beside its manifest, or set `about.alpha`.",
            stacklevel=4,
        )
        levels = _levels_from_replicates(folder, {name: cells[name] for name in label_columns})
        about.grid = _grid_columns(folder, label_columns, cells)
        about.tuning = label_columns[len(about.grid) :]
    distinct = {repr(point): point for point in read_rows(path, content, about.grid, levels)}
    points = list(distinct.values()) or [{}]
    params = entry.config["params"] if entry else {}
    return Description(about, levels, [point | params for point in points])


def _about_from_summary(name: str, cells: Cells) -> About:
    about = About(name, title=name)
    for method, language in dict.fromkeys(zip(cells["method"], cells["language"], strict=True)):
        entry = about.methods.setdefault(method, {"languages": [], "doc": "", "unchecked": ""})
        entry["languages"].append(language)
    about.reference = next(iter(about.methods), "")
    return about


def _find_in_manifest(folder: Folder, name: str) -> _ManifestEntry | None:
    """Return None unless the manifest describes these very tables.

    A run of this study alone did not update the manifest, which may then be an earlier run's.
    """
    path = folder.path.resolve().parent / "manifest.json"
    if not path.is_file():
        return None
    manifest = json.loads(path.read_bytes())
    studies, hashes = manifest["config"]["studies"], manifest["results"]
    if name not in studies or folder.changed({"summary.csv": hashes[f"{name}/summary.csv"]}):
        return None
    return _ManifestEntry(studies[name], list(studies).index(name) + 1)


def _levels_from_config(config: dict[str, Any]) -> Levels:
    levels = dict(config["grid"])
    for method in config["methods"].values():
        for column, values in method["vary"].items():
            levels[column] = levels.get(column, []) + values
    return levels


def _fill_from_config(about: About, config: dict[str, Any], levels: Levels) -> None:
    for name, method in config["methods"].items():
        if name in about.methods:
            about.methods[name]["unchecked"] = method["unchecked"]
    about.grid = list(config["grid"])
    about.tuning = list(levels)[len(about.grid) :]
    about.alpha = config["alpha"]
    about.values = list(config["params"])
    about.reference = config["reference"] or about.reference
    about.derived = {name: derived["measure"] for name, derived in config["derived"].items()}
    about.routines = [routine["function"] for routine in config["routines"]]


def _fill_from_report(about: About, folder: Folder, chapter: int) -> None:
    """Take the title, the aim and the docstrings from the page, which lacks only their Markdown."""
    path = folder.path.resolve().parent / "report.html"
    if not path.is_file():
        return
    page: Any = BeautifulSoup(path.read_bytes(), "html.parser")
    section = page.find(id=f"study-{chapter}")
    if not section:
        return
    # A report of one study has no chapters, and takes that study's title as its own.
    heading = section.h2 if "chapter" in section["class"] else page.h1
    about.title = heading.get_text()
    introduction = section.h3.find_previous_siblings()[::-1]
    about.aim = _paragraphs(part for part in introduction[1:] if part.get("class") != ["alarm"])
    methods = section.find("h3", string="Methods").find_next("dl")
    for term in methods.find_all("dt", recursive=False):
        if term.get_text() in about.methods:
            parts = term.find_next_sibling("dd").find_all(recursive=False)
            about.methods[term.get_text()]["doc"] = _paragraphs(parts[:-1])


def _paragraphs(elements: Iterable[Any]) -> str:
    return "\n\n".join(element.get_text().strip() for element in elements)


def _levels_from_replicates(folder: Folder, cells: Cells) -> Levels:
    """Parse the cells by the types in the Parquet file, which CSV has lost."""
    levels = {}
    with damage_in(folder.path / REPLICATES):
        schema = pq.read_schema(pa.BufferReader(folder[REPLICATES]))
        for name, texts in cells.items():
            parse = _PARSERS.get(schema.field(name).type, str)
            levels[name] = [parse(text) for text in dict.fromkeys(texts) if text]
    return levels


def _grid_columns(folder: Folder, label_columns: list[str], cells: Cells) -> list[str]:
    """Tell the grid's columns from the tuning columns that follow them."""
    if "crosscheck.csv" in folder.files:  # It has no tuning columns.
        columns = read_cells(folder.path / "crosscheck.csv", folder["crosscheck.csv"])
        return [name for name in label_columns if name in columns]
    for position, name in enumerate(label_columns):
        if "" in cells[name]:  # A tuning column is empty for the methods that do not vary it.
            return label_columns[:position]
    return label_columns
