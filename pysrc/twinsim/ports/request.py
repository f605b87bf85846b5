"""All that a user can ask of one check."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from twinsim.compare.verdict import FEWEST
from twinsim.errors import InputError, nearest
from twinsim.ports.arguments.text import read_texts
from twinsim.ports.explore.kinds import KINDS
from twinsim.ports.original.r_sources import RSource, is_recording
from twinsim.ports.values.pairs import Selection
from twinsim.r.environment import BASE_PACKAGES, RSpec

TIME_LIMIT, ALPHA = 30.0, 1e-3
LISTS = (
    *("imports", "vars", "only", "ignore", "up_to_sign", "up_to_labels", "without", "fixed"),
    "r_packages",
)
FOR_COMMAND = "typed", "shown_as", "is_listed"
_PORT_OPTIONS = (
    *("rename", "only", "ignore", "shared", "up_to_sign", "up_to_labels", "tolerance"),
    "rejects",
)


@dataclass(frozen=True)
class Request:
    """The options of `twinsim check`, whose rules are in docs/porting.md.

    `typed` holds arguments as they were typed, such as `@data.csv`, and `shown_as` names the two
    files. A check that `is_listed` shares its R packages with others. All three serve the command
    that reproduces the check.
    """

    r: Path | str | None = None
    python: Path | str | Callable[..., Any] | None = None
    function: str | None = None
    args: Mapping[str, Any] = field(default_factory=dict)
    r_expr: str = ""
    py_expr: str = ""
    imports: tuple[str, ...] = ()
    vars: tuple[str, ...] = ()
    r_args: Mapping[str, str] = field(default_factory=dict)
    py_args: Mapping[str, Any] = field(default_factory=dict)
    rename: Mapping[str, str] = field(default_factory=dict)
    only: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    shared: bool = False
    up_to_sign: tuple[str, ...] = ()
    up_to_labels: tuple[str, ...] = ()
    exact: bool = False
    explore: bool = False
    rejects: bool = False
    without: tuple[str, ...] = ()
    fixed: tuple[str, ...] = ()
    record: Path | str | None = None
    seed: int = 1
    tolerance: float | None = None
    alpha: float = ALPHA
    calls: int | None = None
    time_limit: float | None = TIME_LIMIT
    r_packages: tuple[str, ...] = ()
    r_python: str | None = None
    typed: Mapping[str, str] = field(default_factory=dict)
    shown_as: tuple[str, str] | None = None
    is_listed: bool = False

    @classmethod
    def from_python(
        cls,
        r: Path | str | None,
        python: Path | str | Callable[..., Any] | None,
        function: str | None,
        args: Mapping[str, Any] | None,
        options: Mapping[str, Any],
    ) -> "Request":
        """Make the request of a call of `check` or `assert_port`."""
        given = dict(args or {})
        files = {name: x for name, x in given.items() if type(x) is str and re.match("@.", x)}
        return cls(r, python, function, read_texts(given), typed=files, **options)

    def __post_init__(self) -> None:
        for name in LISTS:
            given = getattr(self, name)
            object.__setattr__(self, name, (given,) if isinstance(given, str) else tuple(given))
        self._validate_numbers()
        self._validate_sides()
        for kind in self.without:
            if kind not in KINDS:
                raise InputError(f"--without: `{kind}` is no kind of input. {nearest(kind, KINDS)}")
        if (self.without or self.fixed) and not (self.explore or self.is_recorded):
            raise InputError("--without and --fixed are for --explore. Add that.")

    def _validate_numbers(self) -> None:
        if self.tolerance is not None and not 0 <= self.tolerance < 1:
            raise InputError(
                f"The tolerance is relative, from 0 to under 1, such as 1e-6; not {self.tolerance}."
            )
        if not 0 < self.alpha < 1:
            raise InputError(f"alpha must be between 0 and 1, not {self.alpha}.")
        if self.calls is not None and not FEWEST <= self.calls <= 10_000:
            raise InputError(
                f"The number of calls must be from {FEWEST} to 10000, not {self.calls}."
            )
        if self.time_limit is not None and not 0 < self.time_limit < 1e8:
            raise InputError(
                f"The time limit must be a positive number of seconds, not {self.time_limit}."
            )

    def _validate_sides(self) -> None:
        if not (self.r or self.r_expr):
            raise InputError(
                "Name the R side: a file, package::function, a recording, or --r CODE."
            )
        if Path(self.r or "").suffix == ".py":
            raise InputError(
                f"{self.r} is a Python file. Name the R file first, then the Python file."
            )
        if not (self.has_port or self.record):
            raise InputError("Name the Python side: a file, module:function, or --py CODE.")
        if self.vars and (self.r_expr or self.py_expr or self.function):
            raise InputError(
                "--vars compares two whole scripts: leave out --r, --py and --function."
            )
        if self.is_recorded and (self.record or self.r_expr or self.r_args):
            raise InputError(f"{self.r} is a recording, so R's side cannot be changed or recorded.")
        if self.record and Path(self.record).exists() and not is_recording(self.record):
            raise InputError(f"--record {self.record}: that is there already, and is no recording.")

    @property
    def has_port(self) -> bool:
        return bool(self.py_expr) or self.python is not None

    @property
    def is_recorded(self) -> bool:
        return is_recording(self.r) or Path(self.r or "").suffix == ".json"

    def r_source(self) -> RSource:
        source = RSource.named(self.r, self.r_expr, self.vars)
        if self.vars and not (source.path and source.path.is_file()):
            raise InputError("--vars compares two whole scripts. Name an R file and a Python file.")
        return source

    def r_spec(self) -> RSpec:
        """The R that it needs, with the packages that the R side names."""
        named = self.r_source().packages() - BASE_PACKAGES
        return RSpec((*self.r_packages, *named), self.r_python)

    def selection(self) -> Selection:
        return Selection(
            self.rename, self.only, self.ignore, self.up_to_sign, self.up_to_labels, self.shared
        )

    def port_options(self) -> dict[str, Any]:
        """Those that a recording keeps, as defaults for later checks."""
        given = {name: getattr(self, name) for name in _PORT_OPTIONS}
        return {name: x for name, x in given.items() if x or (name == "tolerance" and x == 0)}

    def with_defaults(self, options: Mapping[str, Any]) -> "Request":
        known = {name: options[name] for name in _PORT_OPTIONS if name in options}
        return replace(self, **(known | self.port_options()))
