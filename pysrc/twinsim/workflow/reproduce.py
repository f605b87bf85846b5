"""One replicate again, exactly as its run computed it."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from twinsim.bundled import ROOT
from twinsim.cache.store import Store
from twinsim.config import Point, Value, describe, matches, read_config
from twinsim.config.solving import Solve
from twinsim.crosscheck.drawing import compare_drawing
from twinsim.engine import Design, Drawn, Outputs, Scenario, Variant
from twinsim.errors import InputError, nearest
from twinsim.study.binding import Twins
from twinsim.study.source import Source
from twinsim.workflow.snakemake.build import Build, run_file


class Replay:
    def __init__(
        self, twins: Twins, at: list[str], replicate: int, method: str | None, language: str | None
    ) -> None:
        self.twins, self.replicate = twins, replicate
        languages = twins.languages
        if not languages or (language and language not in languages):
            raise InputError(f"The study has no run in `{language}`. {nearest('', languages)}")
        design = twins.design(language or languages[0])
        tried, at = _tried(twins.config.solve, at)
        chosen = _parse(at, twins.config.column_values())
        point = _scenario(design, chosen, tried)
        self.scenario = Scenario(design, point)
        self.variants = [
            variant
            for variant in self.scenario.variants
            if method in (None, variant.method)
            and all(chosen.get(name, value) == value for name, value in variant.tuning.items())
        ]
        if not self.variants:
            known = dict.fromkeys(variant.method for variant in self.scenario.variants)
            raise InputError(
                f"{self.scenario} has no method `{method}`. {nearest(str(method), known)}"
            )
        if not 0 <= replicate < design.reps:
            raise InputError(f"--replicate must be from 0 to {design.reps - 1:,}, not {replicate}.")
        # From the start of its block, since a stream runs on from one replicate to the next.
        start = self.scenario.blocks.around(replicate).start
        self.drawn = self.scenario.data_for(range(start, replicate + 1))
        self.own = self.drawn.cut(range(replicate, replicate + 1))
        self._any_seed = self.scenario.trial_seeds(0, 1)

    def lines(self) -> Iterator[str]:
        yield f"{self.scenario}, replicate {self.replicate}"
        if self.own.problems.failed:
            yield self.own.problems.failed[self.replicate]
            yield self.drawn.traceback
            return
        for target, truth in self.own.truths.items():
            yield f"truth{f' of {target}' if target else ''}: {_shown(truth)}"
        for variant in self.variants:
            yield from self._method_lines(variant)
            if variant.function.language == "python" and self.twins.in_r(variant.method):
                if variant.function.asks_for("rng"):
                    alone = Scenario(self.scenario.design, self.scenario.point, (variant.label,))
                    found = compare_drawing(self.twins, alone, 1e-3)
                    yield f"{variant.label} on R's draws: {found['verdict']}. {found['note']}"
                else:
                    yield from self._method_lines(self.twins.twin_of(variant))

    def _input(self, variant: Variant) -> Drawn:
        vectorized = variant.function.vectorized
        return (
            self.scenario.draw(self.scenario.batches.around(self.replicate))
            if vectorized
            else self.drawn
        )

    def _method_lines(self, variant: Variant) -> Iterator[str]:
        outputs, calls = self.scenario.apply(variant, self._input(variant))
        if max(outputs.problems.failed, default=0) > self.replicate and not calls.drew:
            calls = self.scenario.apply(variant, self.own, self._any_seed)[1]  # for its traceback
        outputs = outputs.cut(self.replicate, self.replicate + 1)
        outputs.possible()
        yield f"{variant.label} in {'R' if variant.function.language == 'r' else 'Python'}:"
        for message in outputs.problems.warned.values():
            yield f"  warned: {message}"
        for message in outputs.problems.message.values():
            yield f"  said: {message}"
        for message in outputs.problems.failed.values():
            yield f"  failed: {message}\n{calls.traceback}".rstrip()
        if not outputs.problems.failed:
            yield from _output_lines(outputs)

    def data(self) -> Any:
        if not self.own.batch:
            raise InputError("This replicate has no data to save.")
        return self.own.batch.items()[0]

    def debug(self) -> None:
        """Open the debugger on `draw` if that fails, else on the one method chosen."""
        scenario = self.scenario
        if self.own.problems.failed:
            draw = scenario.design.roles["draw"]
            start = scenario.blocks_of(draw).around(self.replicate)
            span = start if draw.vectorized else range(start.start, self.replicate + 1)
            draw.debug(scenario.values, scenario.seeds(draw, span), None)
            return
        if len(self.variants) > 1:
            labels = ", ".join(variant.label for variant in self.variants)
            raise InputError(f"--debug needs one method. Pick it with --method or --at: {labels}.")
        [variant] = self.variants
        function = variant.function
        alone = function.vectorized and not function.asks_for("rng")
        drawn = self.own if alone else self._input(variant)
        seeds = scenario.seeds_of(variant, drawn)
        function.debug(
            scenario.values | variant.tuning, self._any_seed if alone else seeds, drawn.batch
        )


def find_study(name: str, config: Path | None, here: Path | None) -> Source:
    """A study as this folder's latest run had it, or else as a config has it."""
    if not config and run_file().is_file():
        build = Build.read(run_file().read_text(encoding="utf-8"))
        source = build.source(name) if name in build.config.studies else None
        if source and all(map(os.path.isfile, source.config.files)):
            return replace(source, store=source.store.read_only())
    settings = read_config([config or here or ROOT / "config" / "config.yaml"])
    if name not in settings.studies:
        raise InputError(f"There is no study `{name}`. {nearest(name, settings.studies)}")
    store = Store(Path("results", ".work", name, "store").absolute(), writable=False)
    return Source.of(settings, name, store, os.getcwd())


def _tried(solve: Solve | None, at: list[str]) -> tuple[Point, list[str]]:
    """The value that is solved for, which may be any in its range, and the rest of `at`."""
    if not solve:
        return {}, at
    (low, high), start = solve.ends, f"{solve.name}="
    given = [item.removeprefix(start) for item in at if item.startswith(start)]
    if not given:
        raise InputError(f"Say which scenario, as in --at {start}{low}.")
    with suppress(ValueError):
        value = float(given[-1])
        if low <= value <= high and (value.is_integer() or not solve.is_whole):
            return {solve.name: type(low)(value)}, [i for i in at if not i.startswith(start)]
    kind = "whole number" if solve.is_whole else "number"
    raise InputError(f"--at {start}{given[-1]}: give a {kind} from {low} to {high}.")


def _parse(at: list[str], known: dict[str, list[Value]]) -> Point:
    chosen = {}
    for item in at:
        name, _, text = item.partition("=")
        if name not in known:
            raise InputError(f"--at {item}: `{name}` is not in the grid. {nearest(name, known)}")
        found = [value for value in known[name] if str(value) == text]
        found += [value for value in known[name] if _same_value(value, text)]
        if not found:
            values = ", ".join(map(str, known[name][:20]))
            raise InputError(f"--at {item}: write NAME=VALUE, with one of {values}.")
        chosen[name] = found[0]
    return chosen


def _same_value(value: Value, text: str) -> bool:
    try:
        return value == json.loads(text.lower())
    except ValueError:
        return False


def _scenario(design: Design, chosen: Point, tried: Point) -> Point:
    wanted = {name: [value] for name, value in chosen.items() if name in design.config.columns}
    points = [point | tried for point in design.config.scenarios if matches(point, wanted)]
    if not points:
        raise InputError(f"The config excludes the scenario {describe(chosen)}.")
    for name, value in points[0].items():
        if value != points[-1][name] or any(value != point[name] for point in points):
            raise InputError(f"Say which scenario, as in --at {name}={value}.")
    return points[0]


def _shown(values: np.ndarray) -> str:
    if values.ndim < 2:
        return "undefined" if np.isnan(values.item()) else repr(values.item())
    return np.array2string(values[0], precision=17, threshold=20, separator=", ")


def _output_lines(outputs: Outputs) -> Iterator[str]:
    lines = [
        f"  {key}{f' of {target}' if target else ''}: {_shown(column)}"
        for target, columns in outputs.targets.items()
        for key, column in columns.items()
        if key != "truth"
    ]
    yield from lines or ["  undefined"]
