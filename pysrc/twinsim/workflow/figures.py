"""The stage that draws a study's figures, and has it word its findings."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from twinsim.cache.inputs import Inputs, source_hash
from twinsim.engine.functions import from_python
from twinsim.errors import TwinsimError, blamed_on
from twinsim.files import digest
from twinsim.names import printable
from twinsim.results.schema import Results
from twinsim.study.definition import FRAMES, Registered
from twinsim.workflow.opened import OpenStudy


@dataclass
class Drawings:
    figures: list[dict[str, str]]  # names and captions
    findings: list[str]
    faults: list[str]  # of figures and findings that failed


@dataclass
class _Stored:
    key: str
    inputs: Inputs
    drawings: Drawings
    files: dict[str, bytes]


def draw(study: OpenStudy, results: Results, folder: Path, table_hashes: list[str]) -> Drawings:
    """Draw into `folder`, or copy from the store if neither the tables nor the code has changed."""
    watch = study.watch
    store = study.source.store
    key = digest(table_hashes, study.config, source_hash())
    stored = store.load("figures")
    if stored and stored.key == key and not watch.surroundings.changed(stored.inputs):
        watch.adopt(stored.inputs)
        for name, content in stored.files.items():
            (folder / name).write_bytes(content)
        return stored.drawings
    drawings = _draw(study, results, folder)
    watch.note_installed()
    watch.check_unchanged()
    if not drawings.faults:
        files = {file.name: file.read_bytes() for file in folder.glob("[!.]*")}
        store.save("figures", _Stored(key, watch.inputs_but_comments(), drawings, files))
    return drawings


def _draw(study: OpenStudy, results: Results, folder: Path) -> Drawings:
    from twinsim.figures.standard import write_figures

    definition = study.code.study
    faults: list[str] = []
    own_figures = {
        name: (partial(_call, study, results, figure), from_python(*figure).doc)
        for name, figure in definition.figures.items()
    }
    figures = write_figures(results, folder, own_figures, study.config.figures, study.cores, faults)
    findings = []
    for finding in definition.findings.values():
        try:
            findings += _call(study, results, finding, _as_sentences)
        except TwinsimError as error:
            faults.append(str(error))
    for fault in map(printable, faults):
        print(fault)  # This goes to the job's log.
        print(f"twinsim: {fault}", file=sys.stderr)
    return Drawings(figures, findings, [_without_traceback(fault) for fault in faults])


def _call(
    study: OpenStudy,
    results: Results,
    registered: Registered,
    then: Callable[[Any], Any] = lambda value: value,
) -> Any:
    """Call a user's figure or finding with the tables that it asks for.

    `then` is applied to its value. An error in that is the user's too, as when a plot is rendered.
    """
    from twinsim.figures.labels import OwnLabels

    function = from_python(*registered)
    arguments = {name: getattr(results, name).copy() for name in FRAMES if function.asks_for(name)}
    if function.asks_for("labels"):
        arguments["labels"] = OwnLabels(results.about.labels)
    with blamed_on(function.place), study.watch.over():
        return then(registered.function(**arguments))


def _as_sentences(finding: Any) -> list[str]:
    sentences = [finding] if isinstance(finding, str) else finding or []
    return [str(sentence) for sentence in sentences]


def _without_traceback(fault: str) -> str:
    """Keep what failed and its error. The lines between them hold paths, and a report has none."""
    lines = fault.splitlines()
    return lines[0] if lines[0] == lines[-1] else f"{lines[0]} {lines[-1]}"
