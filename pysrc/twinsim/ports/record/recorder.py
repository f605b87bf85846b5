"""Making a recording: all that any later check of a port will want to ask of R."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from twinsim.compare.verdict import FEWEST
from twinsim.errors import CodeError, InputError
from twinsim.owners import is_users
from twinsim.ports.explore.domain import RSide
from twinsim.ports.judge.tally import Tally
from twinsim.ports.judge.trials import Trial
from twinsim.ports.original.cases import Case
from twinsim.ports.original.interface import Original
from twinsim.ports.original.live import LiveOriginal
from twinsim.ports.original.r_sources import LoadedSource
from twinsim.ports.record import storage
from twinsim.ports.record.freshness import describe_sources
from twinsim.ports.record.recording import MOST_BYTES, write_recording
from twinsim.ports.request import Request
from twinsim.ports.run.port import Usage
from twinsim.ports.seeds import seed_names
from twinsim.ports.values.lining import Lineup
from twinsim.ports.values.pairs import Selection
from twinsim.ports.values.trees import Opaque
from twinsim.r.session import RSession

_PILOTS = 5  # The statistical check leaves out the calls on which it chose a pairing.
RECORDED_IN = "R's side is recorded in"
_MOST_CALLS = 1000
_MANY_DRAWS, _MOST_CALLS_OF_MANY = 5000, 300  # A running R is asked for no more either.


@contextmanager
def files_read_by_r(session: RSession) -> Iterator[set[Path]]:
    files, written = set[Path](), set[Path]()

    def hear(kind: str, subject: str) -> None:
        if kind == "file" and is_users(subject):
            files.add(Path(subject).resolve())
        elif kind == "wrote":  # What the code makes for itself is no source of it.
            written.add(Path(subject).resolve())
        files.difference_update(written)

    session.on_read.append(hear)
    try:
        yield files
    finally:
        session.on_read.remove(hear)


def record(side: RSide, loaded: LoadedSource, request: Request, files: set[Path]) -> str:
    """Returns a remark on it. `files` are those that R has read, and grows while it is called."""
    path, source, cases = Path(request.record or ""), loaded.source, Cases()
    cases.add(side.given[0], Effort(request.calls))
    for case in side.domain.cases() if side.domain else ():
        cases.add(case, BRIEF)
    sources = [file for file in files if file.is_file() and file != loaded.stand_in]
    folders = [source.path.resolve() / "R"] if source.path and source.path.is_dir() else []
    original = side.given[0].original
    write_recording(
        path,
        side,
        cases.as_content(),
        **describe_sources(path, sources, folders, side.profile.branches),
        versions=versions_of(loaded.session),
        variables=source.variables,
        r_args=dict(original.code if isinstance(original, LiveOriginal) else request.r_args),
        options=request.port_options(),
    )
    return f"{RECORDED_IN} {request.record} ({path.stat().st_size / 1000:,.0f} kB)."


def versions_of(session: RSession) -> dict[str, str]:
    return {name: version for name, version in session.versions().items() if name != "rpy2"}


class Effort(NamedTuple):
    """How much of a random function's case is recorded."""

    calls: int | None = None  # with their draws; by default as many as a match will take
    spare_bytes: int = 60_000  # for further calls, which only the statistical check uses
    moves_all: bool = True  # Noise is measured in every call, even if the first few show none.


BRIEF = Effort(FEWEST + _PILOTS, 0)


class Cases:
    """The cases of a recording, as JSON."""

    def __init__(self) -> None:
        self.answered: list[dict[str, Any]] = []
        self.refused: list[dict[str, Any]] = []
        self.unanswered = self.size = 0

    def add(self, case: Case, effort: Effort) -> bool:
        """Return whether the case was kept. A random function may fail on later draws."""
        content = {"args": storage.from_value(case.args), **storage.from_description(case)}
        if case.original:
            try:
                content |= _calls(case.original, effort)
            except CodeError:
                if not (case.origin or case.base is not None):
                    raise
                case = Case(case.args)
        if not (case.original or case.refusal):
            self.unanswered += 1
            return False
        _refuse_large(size := self.size + len(json.dumps(content)))
        (self.answered if case.original else self.refused).append(content)
        self.size = size
        return True

    def as_content(self) -> dict[str, Any]:
        return {"unanswered": self.unanswered, "refusals": self.refused, "cases": self.answered}


def _calls(original: Original, effort: Effort) -> dict[str, Any]:
    calls, spare_bytes, moves_all = effort
    entries = [_entry(original, 0, with_draws=True)]
    case = {"taped": 0, "calls": entries}
    if original.sets_seed:
        turns = range(FEWEST if seed_names(original.args) else 2)
        case["as_seeded"] = [storage.from_reply(original.run(x, "as seeded"), False) for x in turns]
    if not original.is_random:
        return case
    _refuse_large(len(json.dumps(entries)) * (calls or FEWEST))
    tally, coarse, draws = Tally(), False, original.run(0, "sites").draw_log.size
    is_noisy = "wobble" in entries[0]
    while not (len(entries) > calls if calls else tally.suffices_for_match(draws, coarse)):
        index = len(entries)
        entries.append(_entry(original, index, True, moves_all or is_noisy or index < 3))
        is_noisy = is_noisy or "wobble" in entries[-1]
        if not calls:
            tally.add(_against_itself(original, index))
            coarse = tally.is_coarse() if index == 3 else coarse
    case["taped"] = len(entries) - 1
    most = _MOST_CALLS if draws < _MANY_DRAWS else _MOST_CALLS_OF_MANY + _PILOTS
    while len(entries) <= FEWEST + _PILOTS or (spare_bytes > 0 and len(entries) <= most):
        entries.append(_entry(original, len(entries), with_draws=False, with_movement=is_noisy))
        spare_bytes -= len(json.dumps(entries[-1]))
    return case


def _entry(
    original: Original, index: int, with_draws: bool, with_movement: bool = True
) -> dict[str, Any]:
    entry = storage.from_reply(
        original.run(index, "sites" if with_draws else "nothing"), with_draws
    )
    movement = original.movement(index) if with_movement else None
    return entry | ({"wobble": storage.from_tree(movement)} if movement else {})


def _against_itself(original: Original, index: int) -> Trial:
    """The trial of a perfect port, which tells how many calls a match will take."""
    value = original.run(index, "sites").value
    outputs = {} if isinstance(value, Opaque) else Lineup(value, value, Selection()).outputs
    return Trial(index, outputs, Usage(), 0)


def _refuse_large(size: int) -> None:
    if size > MOST_BYTES:
        raise InputError(
            f"The recording would take about {size / 1e6:.0f} MB, and the limit is "
            f"{MOST_BYTES / 1e6:.0f} MB. Record it with smaller arguments."
        )
