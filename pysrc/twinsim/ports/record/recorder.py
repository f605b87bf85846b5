"""Making a recording: all that any later check of a port will want to ask of R."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from twinsim.compare.verdict import FEWEST
from twinsim.errors import CodeError, InputError
from twinsim.owners import is_users
from twinsim.ports.explore.explorer import Domain
from twinsim.ports.judge.tally import Tally
from twinsim.ports.judge.trials import Trial
from twinsim.ports.original.live import LiveOriginal
from twinsim.ports.record import storage
from twinsim.ports.record.recording import MOST_BYTES, write_recording
from twinsim.ports.request import Request
from twinsim.ports.run.port import Usage
from twinsim.ports.seeds import seed_names
from twinsim.ports.values.lining import Lineup
from twinsim.ports.values.pairs import Selection
from twinsim.ports.values.trees import Opaque
from twinsim.r.session import RSession

_PILOTS = 5  # The statistical check leaves out the calls on which it chose a pairing.
_BYTES_WITHOUT_DRAWS, _MOST_CALLS = 60_000, 1000  # for calls that only the statistical check uses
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


def record(original: LiveOriginal, request: Request, path: Path, files: set[Path]) -> str:
    """Returns a remark on it. `files` are those that R has read, and grows while it is called."""
    cases, explored = [_case(original, request.calls, _BYTES_WITHOUT_DRAWS)], None
    if request.explore:
        domain = Domain(original, request.seed, request.fixed, request.without)

        def keep(other: LiveOriginal) -> bool:
            try:
                cases.append(_case(other, FEWEST, 0))
            except CodeError:
                domain.rejected += 1
            return False

        domain.search(keep)
        explored = {"rejected": domain.rejected, "without": domain.without, "varied": domain.varied}
    _refuse_large(len(json.dumps(cases)))
    loaded = original.loaded
    source, session = loaded.source, loaded.session
    write_recording(
        path,
        original.profile,
        cases,
        [file for file in files if file.is_file() and file != loaded.stand_in],
        [source.path.resolve() / "R"] if source.path and source.path.is_dir() else [],
        versions={name: x for name, x in session.versions().items() if name != "rpy2"},
        variables=source.variables,
        r_args=dict(original.code),
        options=request.port_options(),
        explored=explored,
    )
    return f"R's side is recorded in {request.record} ({path.stat().st_size / 1000:,.0f} kB)."


def _case(original: LiveOriginal, calls: int | None, spare_bytes: int) -> dict[str, Any]:
    entries = [_entry(original, 0, with_draws=True)]
    case = {"args": storage.from_value(original.args), "taped": 0, "calls": entries}
    if original.sets_seed:
        turns = range(FEWEST if seed_names(original.args) else 2)
        case["as_seeded"] = [storage.from_reply(original.run(x, "as seeded"), False) for x in turns]
    if not original.is_random:
        return case
    _refuse_large(len(json.dumps(entries)) * (calls or FEWEST))
    tally, coarse, draws = Tally(), False, original.run(0, "sites").draw_log.size
    while not (tally.calls >= calls if calls else tally.suffices_for_match(draws, coarse)):
        index = tally.calls + 1
        entries.append(_entry(original, index, with_draws=True))
        tally.add(_against_itself(original, index))
        coarse = tally.is_coarse() if index == 3 else coarse
    case["taped"] = tally.calls
    is_noisy = any("wobble" in entry for entry in entries)
    most = _MOST_CALLS if draws < _MANY_DRAWS else _MOST_CALLS_OF_MANY + _PILOTS
    while len(entries) <= FEWEST + _PILOTS or (spare_bytes > 0 and len(entries) <= most):
        entries.append(_entry(original, len(entries), with_draws=False, with_movement=is_noisy))
        spare_bytes -= len(json.dumps(entries[-1]))
    return case


def _entry(
    original: LiveOriginal, index: int, with_draws: bool, with_movement: bool = True
) -> dict[str, Any]:
    entry = storage.from_reply(
        original.run(index, "sites" if with_draws else "nothing"), with_draws
    )
    movement = original.movement(index) if with_movement else None
    return entry | ({"wobble": storage.from_tree(movement)} if movement else {})


def _against_itself(original: LiveOriginal, index: int) -> Trial:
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
