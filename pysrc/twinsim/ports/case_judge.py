"""The verdict on a port for one case of a check, whether R answered it or refused it."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from twinsim.compare.equality import TOLERANCE
from twinsim.compare.verdict import FEWEST
from twinsim.errors import CodeError, InputError, nearest
from twinsim.names import python_name
from twinsim.ports import sides
from twinsim.ports.deciding import Judge
from twinsim.ports.explore.failures import Failure, features_of
from twinsim.ports.judge.trials import Trials
from twinsim.ports.limits import PortFailure, PortTimeout
from twinsim.ports.original.cases import Case
from twinsim.ports.original.interface import Original, Profile
from twinsim.ports.pair.pairing import Pairing
from twinsim.ports.request import Request
from twinsim.ports.result import PortCheck
from twinsim.ports.run.port import Port
from twinsim.ports.run.port_sources import NoSuchPort
from twinsim.ports.values.lining import Lineup
from twinsim.ports.values.pairs import WHOLE_RESULT, Selection

TOO_SLOW = "too slow"  # the symptom of a port that was stopped at the time limit

# A port that fails in one of these ways is broken, and has refused nothing.
_NO_REFUSALS = NameError, ImportError, NotImplementedError


class LacksOption(Exception):
    """The port has no argument for an option of R's that a generated input sets."""


class CaseJudge:
    """The `given` cases must be judged before those that were generated from them."""

    def __init__(
        self,
        request: Request,
        python: sides.PythonSide,
        profile: Profile,
        given: list[Case],
        on_call: Callable[[], object] | None,
    ) -> None:
        self._request, self._python, self._profile = request, python, profile
        self._given, self._on_call = given, on_call
        self._ports: dict[int, Port] = {}  # by the number of the given case
        self._selection = request.selection()
        self.lacking: dict[str, None] = {}  # R's options for which the port has no argument

    def check_names(self) -> None:
        """Stop at a mistyped name of an output, which would choose nothing."""
        errors = []
        for case in self._given if self._selection.names else ():
            try:
                if case.original:
                    self._selection = _with_known_names(
                        self._trials(case.original, self._port(case))
                    )
                    return
            except (InputError, PortFailure) as error:
                errors.append(error)
        if errors and not (self._profile.package and isinstance(errors[0], PortFailure)):
            raise errors[0]

    def on_typed(self, case: Case, alpha: float, experiments: bool) -> PortCheck | Failure:
        """Judge the arguments that the user gave. There, a port that fails is an error."""
        if not case.original:
            return self._refusal(case)
        trials = self._trials(case.original, self._port(case))
        return self._outcome(case, Judge(trials, alpha, self._request.calls, experiments).decide())

    def on_other(self, case: Case, alpha: float, experiments: bool) -> PortCheck | Failure | None:
        """Judge a harvested or a generated case. None means that there was nothing to compare."""
        try:
            if case.original:
                return self._answer(case, case.original, alpha, experiments)
            return self._refusal(case) if case.refusal and self._request.rejects else None
        except LacksOption:
            return None
        except NoSuchPort:
            raise
        except InputError as error:  # It cannot take these arguments, or its result is unreadable.
            return _failure(case, str(error), str(error))

    def _answer(
        self, case: Case, original: Original, alpha: float, experiments: bool
    ) -> PortCheck | Failure | None:
        # A harvested function has its longest run of calls in its first case.
        calls = None if case.base is None else FEWEST
        trials = self._trials(original, self._port(case))
        try:
            return self._outcome(case, Judge(trials, alpha, calls, experiments).decide())
        except PortTimeout as failure:
            return _failure(case, f"R gives a result, and the port fails: {failure.gist}", TOO_SLOW)
        except PortFailure as failure:
            note, symptom = failure.gist, type(failure.__cause__).__name__
        except CodeError:
            return None  # R fails on some draws.
        if case.may_refuse:
            return None
        if self._profile.package and (retyped := sides.with_other_types(trials.port)):
            trials = replace(trials, port=retyped)
            with suppress(CodeError):
                return self._outcome(case, Judge(trials, alpha, calls, experiments).decide())
        if original.is_random and not _fails_alone(trials):
            return None
        return _failure(case, f"R gives a result, and the port fails: {note}", symptom)

    def _refusal(self, case: Case) -> PortCheck | Failure:
        in_r = f"R stops with the error `{case.refusal}`"
        try:
            self._port(case).run(self._request.seed)
        except PortFailure as failure:
            if isinstance(failure, PortTimeout) or isinstance(failure.__cause__, _NO_REFUSALS):
                symptom = TOO_SLOW if isinstance(failure, PortTimeout) else "is broken"
                return _failure(case, f"{in_r}, but the port breaks: {failure.gist}", symptom)
            note = f"{in_r}, and the port with `{failure.gist}`."
            return PortCheck("matches", "same_draws", note, calls=1, reached=case.guards)
        return _failure(case, f"{in_r}, and the port returns a result.", "accepts")

    def _outcome(self, case: Case, result: PortCheck) -> PortCheck | Failure:
        if result.verdict != "differs":
            return result
        return Failure(case, result, "values", features_of(case))

    def _trials(self, original: Original, port: Port) -> Trials:
        request = self._request
        tolerance = TOLERANCE if request.tolerance is None else request.tolerance
        return Trials(original, port, self._selection, request.seed, tolerance, self._on_call)

    def _port(self, case: Case) -> Port:
        if case.base is not None:
            return self._with_options(self._port(self._given[case.base]), case)
        at = next(at for at, given in enumerate(self._given) if given is case)
        if at not in self._ports:
            port = self._python.port(self._profile, case.args)
            if case.original:
                try:
                    port = self._python.accepting(port)
                except PortFailure:
                    if not self._profile.package:
                        raise
            self._ports[at] = port
        return self._ports[at]

    def _with_options(self, port: Port, case: Case) -> Port:
        names = {name: self._python.in_python(name) for name in case.args if name not in port.args}
        if lacking := [name for name, in_python in names.items() if not port.takes(in_python)]:
            self.lacking |= dict.fromkeys(lacking)
            raise LacksOption
        if not set(case.changed).isdisjoint(port.own_args):
            raise LacksOption  # The port has a value of its own for it.
        return (port.with_further(names) if names else port).with_args(case.args)


def _failure(case: Case, note: str, symptom: str) -> Failure:
    result = PortCheck("differs", "same_draws", note, calls=1)
    return Failure(case, result, symptom, features_of(case))


def _fails_alone(trials: Trials) -> bool:
    """Both may fail on unlucky draws, so the port must fail often, and R never."""
    failures = 0
    for index in range(1, FEWEST + 1):
        try:
            trials.run(index, Pairing())
        except PortFailure:
            failures += 1
        except CodeError:
            return False
    return failures >= FEWEST / 2


def _with_known_names(trials: Trials) -> Selection:
    """The function's own name stands for its whole result."""
    selection = trials.selection
    r, python = trials.original.run(0, "sites").value, trials.port_value(0, None)
    paths = Lineup(r, python, selection).paths
    whole = {}
    for name in selection.names:
        if not any(selection.picking((name,), path) for path in paths) and name != WHOLE_RESULT:
            if python_name(name) not in (python_name(trials.original.profile.name), "value"):
                known = [path or WHOLE_RESULT for path in paths]
                raise InputError(f"There is no output `{name}`. {nearest(name, known)}")
            whole[name] = WHOLE_RESULT
    return replace(
        selection,
        up_to_sign=tuple(whole.get(name, name) for name in selection.up_to_sign),
        up_to_labels=tuple(whole.get(name, name) for name in selection.up_to_labels),
    )
