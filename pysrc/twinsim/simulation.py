"""A study's runs in both languages, and the tables that come of them."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from twinsim.engine.execution.meter import ProgressLines
from twinsim.engine.execution.progress import Progress
from twinsim.engine.execution.run import Run
from twinsim.engine.scenario import Scenario
from twinsim.engine.store import Store
from twinsim.files import read_text
from twinsim.results.schema import About, from_config
from twinsim.results.summary import Row, ScenarioSummary, check_measure_names
from twinsim.study.binding import Twins

if TYPE_CHECKING:
    from twinsim.results.replicates import Block, ReplicateTable


@dataclass
class Summarized:
    summary: list[Row] = field(default_factory=list)
    messages: list[Row] = field(default_factory=list)
    scenarios: list[Row] = field(default_factory=list)
    outputs: dict[str, None] = field(default_factory=dict)  # the keys of kept replicates, in order


class Simulation:
    def __init__(self, twins: Twins, store_for: Callable[[Twins, str], Store], cores: int) -> None:
        self.twins, self.config = twins, twins.config
        self._store_for, self._cores = store_for, cores
        self._runs: dict[str, Run] = {}

    def run(self, language: str) -> Run:
        if language not in self._runs:
            source = self.twins.source
            self._runs[language] = Run(
                self.twins.design(language),
                partial(source.design, language),
                self._store_for(self.twins, language),
                self._cores,
                ProgressLines(f"{source.name} in {'R' if language == 'r' else 'Python'}"),
            )
        return self._runs[language]

    def scenarios(self) -> Iterator[list[tuple[Scenario, Progress]]]:
        """Each scenario in turn, in each language."""
        runs = [self.run(language) for language in self.twins.languages]
        results = zip(*(run.finished() for run in runs), strict=True)
        for point, each in zip(self.config.scenarios, results, strict=False):
            yield [(Scenario(run.design, point), p) for run, p in zip(runs, each, strict=True)]

    def summarize(self) -> Summarized:
        done, exact_names = Summarized(), set[str]()
        first: Scenario | None = None
        for languages in self.scenarios():
            values = languages[0][0].values
            done.scenarios.append({name: v for name, v in values.items() if _is_plain(v)})
            for scenario, progress in languages:
                first = first or scenario
                summary = ScenarioSummary(scenario, progress)
                done.summary += summary.rows()
                done.messages += summary.messages()
                exact_names |= summary.exact_names
                for variant in scenario.variants if summary.kept else ():
                    assert summary.kept
                    targets = summary.kept.methods[variant.label].targets.values()
                    if new := sorted(set[str]().union(*targets) - done.outputs.keys()):
                        done.outputs |= dict.fromkeys(summary.in_order(variant, new))
        if first:
            check_measure_names(first, {row["measure"] for row in done.summary}, exact_names)
        return done

    def replicate_table(self, outputs: Iterable[str]) -> "ReplicateTable":
        from twinsim.results.replicates import ReplicateTable

        return ReplicateTable(self.config.labels(), outputs)

    def kept_blocks(self) -> Iterator["Block"]:
        for languages in self.scenarios():
            for scenario, progress in languages:
                summary = ScenarioSummary(scenario, progress)
                for variant in scenario.variants if summary.kept else ():
                    assert summary.kept
                    for target in summary.targets(variant):
                        labels = summary.who(variant) | {"target": target}
                        yield labels, summary.kept.methods[variant.label]

    def about(self, done: Summarized) -> About:
        twins, study = self.twins, self.twins.study
        methods = {}
        for name in twins.method_names:
            functions = [f for f in (twins.python_methods.get(name), twins.in_r(name)) if f]
            methods[name] = {
                "languages": [function.language for function in functions],
                "doc": functions[0].doc,
                "unchecked": twins.options(name).unchecked,
            }
        return About(
            name=twins.source.name,
            title=(study and study.title) or twins.source.name,
            aim=study.aim if study else _leading_comment(str(self.config.r)),
            methods=methods,
            reference=twins.reference,
            values=list({k: 0 for row in done.scenarios for k in row if k not in self.config.grid}),
            **from_config(self.config),
        )


def _is_plain(value: Any) -> bool:
    """Small enough, and of a common enough type, to keep for every scenario."""
    if isinstance(value, np.ndarray):
        return value.size <= 1000 and value.dtype != object
    if isinstance(value, list | dict):
        parts = value.values() if isinstance(value, dict) else value
        return len(value) <= 1000 and all(map(_is_plain, parts))
    return isinstance(value, int | float | str | np.generic)


def _leading_comment(r_file: str) -> str:
    """An R file's docstring."""
    lines = takewhile(lambda line: line.startswith("#"), read_text(Path(r_file)).splitlines())
    return "\n".join(line.lstrip("#'").removeprefix(" ") for line in lines if line[:2] != "#!")
