"""Running many checks, shared among the cores."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from twinsim.errors import InputError
from twinsim.names import python_name
from twinsim.ports.checker import run_check
from twinsim.ports.failures import FAILED, as_message
from twinsim.ports.lists.listing import CheckList
from twinsim.ports.original.shared import shared_session
from twinsim.ports.request import Request
from twinsim.ports.result import PortCheck
from twinsim.ports.run.port_sources import NoSuchPort
from twinsim.processes import all_cores
from twinsim.processes.pool import forked_map
from twinsim.r.environment import RSpec, ensure


@dataclass(frozen=True)
class Checked:
    """One check's result, or the error that stopped it."""

    name: str
    result: PortCheck | None
    error: str = ""
    export: str = ""  # the export of a harvested package that it checks, if any
    lacks_port: bool = False  # That export is not ported yet, which is no error.

    @property
    def verdict(self) -> str:
        return self.result.verdict if self.result else "no port" if self.lacks_port else "error"

    @property
    def exit_status(self) -> int:
        return self.result.exit_status if self.result else 0 if self.lacks_port else FAILED


def run_suite(listing: CheckList) -> list[Checked]:
    """Each process keeps one R, which has the packages of all the checks."""
    spec = _one_spec([request for _, request in listing.checks if not request.is_recorded])
    if spec:
        ensure(spec)

    def run(check: tuple[str, Request]) -> Checked:
        name, request = check[0], replace(check[1], is_listed=True)
        export = listing.export_of(request)
        label = name or export or request.function or request.r_expr or str(request.r)
        # A port that the list names, or gives as code, is meant to be there.
        may_lack = (
            bool(export) and not request.py_expr and ":" not in Path(str(request.python)).name
        )
        try:
            session = shared_session("checks", spec) if spec else None
            if may_lack and listing.index:
                result = _under_either_name(request, export, listing.index.exports)
            else:
                result = run_check(request, session)
        except Exception as error:
            lacks_port = may_lack and isinstance(error, NoSuchPort)
            return Checked(label, None, as_message(error), export, lacks_port)
        return Checked(name or result.function, replace(result, values={}), export=export)

    return forked_map(run, listing.checks, all_cores())


def _under_either_name(request: Request, export: str, exports: Collection[str]) -> PortCheck:
    """Check the port of `rowSds` under that name or, failing that, as `row_sds`."""
    try:
        return run_check(request, None)
    except NoSuchPort as error:
        snake = python_name(re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", export).lower())
        if not snake.isidentifier() or snake in map(python_name, exports):
            raise
        try:
            return run_check(replace(request, python=f"{request.python}:{snake}"), None)
        except NoSuchPort:
            raise error from None


def _one_spec(requests: Sequence[Request]) -> RSpec | None:
    if len(pythons := {request.r_python for request in requests}) > 1:
        raise InputError("The checks share one R, so `r_python` must be the same for all.")
    packages = set[str]()
    for request in requests:
        try:
            packages |= set(request.r_spec().packages)
        except InputError:
            continue  # That check reports it.
    return RSpec(tuple(packages), pythons.pop()) if requests else None
