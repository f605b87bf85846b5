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


def draw(study: OpenStudy, results: Results, folder: Path, tables: list[str]) -> Drawings:
    """`tables` are hashes of the results. Nothing is drawn again while they and the code hold."""
    watch, store, key = study.watch, study.source.store, digest(tables, study.config, source_hash())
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
    from twinsim.figures.labels import OwnLabels
    from twinsim.figures.standard import write_figures

    def call(registered: Registered, then: Callable[[Any], Any] = lambda x: x) -> Any:
        function = from_python(*registered)
        given = {name: getattr(results, name).copy() for name in FRAMES if function.asks_for(name)}
        if function.asks_for("labels"):
            given["labels"] = OwnLabels(results.about.labels)
        with blamed_on(function.place), study.watch.over():
            return then(registered.function(**given))

    defined, faults, findings = study.code.study, list[str](), list[str]()
    own = {name: (partial(call, f), from_python(*f).doc) for name, f in defined.figures.items()}
    figures = write_figures(results, folder, own, study.config.figures, study.cores, faults)
    for finding in defined.findings.values():
        try:
            findings += call(finding, _sentences)
        except TwinsimError as error:
            faults.append(str(error))
    for fault in map(printable, faults):
        print(fault)
        print(f"twinsim: {fault}", file=sys.stderr)
    # The report holds no path, so it gets what failed and the error, without the traceback.
    briefs = [" ".join(dict.fromkeys([f.splitlines()[0], f.splitlines()[-1]])) for f in faults]
    return Drawings(figures, findings, briefs)


def _sentences(said: Any) -> list[str]:
    return [str(each) for each in ([said] if isinstance(said, str) else said or [])]
