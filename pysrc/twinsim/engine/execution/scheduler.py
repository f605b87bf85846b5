"""Which replicates to compute next. Timing decides who computes them, and never the result.

Three things hold at all times, whatever the workers' pace and the order of their replies:

1. Each replicate that a scenario lacks is in exactly one place: in `waiting`, or in a task that is
   under way. A worker that runs out of time hands the rest of its task back.
2. A scenario is asked for its gaps only when nothing of it is in either place. So a rule to stop
   sees all the replicates up to a look, and none beyond.
3. Waiting replicates go out lowest first, and a new scenario is opened only if the open ones
   have none. So little waits in memory for its chunk to be completed.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from twinsim.engine.execution.scenario_state import Gap, ScenarioState
from twinsim.engine.execution.tasks import TIME_SLICE, Reply, Task, TaskResult
from twinsim.engine.random.streams import LARGEST_BLOCK, loop_blocks, vector_blocks


@dataclass
class _OpenScenario:
    state: ScenarioState
    waiting: list[Gap]
    under_way: int = 0  # replicates

    def share_done(self) -> float:
        left = self.under_way + sum(len(gap.span) for gap in self.waiting)
        return (self.state.goal - self.state.span.start - left) / len(self.state.span)


class Scheduler:
    """Hands out tasks until no scenario lacks anything, and enters their results."""

    def __init__(self, states: Iterator[ScenarioState]) -> None:
        self._unopened = enumerate(states)
        self._open: dict[int, _OpenScenario] = {}
        self._pace = TIME_SLICE  # seconds per replicate; the first task has one replicate
        self.touched: dict[int, ScenarioState] = {}  # those that have changed since it was cleared
        self.finished = 0

    def progress(self) -> float:
        """Return how many scenarios are done, with fractions for the open ones."""
        return self.finished + sum(scenario.share_done() for scenario in self._open.values())

    def next_tasks(self) -> list[Task]:
        """Return about one time slice of work, or none if all that may start is under way."""
        wanted = max(int(TIME_SLICE / self._pace), 1)
        tasks = []
        while wanted > 0 and (number := self._next_scenario()) is not None:
            tasks.append(self._take(number, wanted))
            wanted -= len(tasks[-1].span)
        return tasks

    def _next_scenario(self) -> int | None:
        for number, scenario in self._open.items():
            if scenario.waiting:
                return number
        for number, state in self._unopened:
            self._open[number] = _OpenScenario(state, [])
            if self._refill(number):
                return number
        return None

    def _refill(self, number: int) -> bool:
        """Ask a scenario for its next gaps, and close it if it has none."""
        scenario = self._open[number]
        scenario.waiting = scenario.state.gaps()
        self.touched[number] = scenario.state
        if not scenario.waiting:
            del self._open[number]
            self.finished += 1
        return bool(scenario.waiting)

    def _take(self, number: int, wanted: int) -> Task:
        """Make a task of about `wanted` replicates from a scenario's first gap."""
        scenario = self._open[number]
        state = scenario.state
        gap = scenario.waiting.pop(0)
        stop = min(gap.span.stop, _good_place_to_stop(state, gap.span.start, wanted))
        if stop < gap.span.stop:
            scenario.waiting.insert(0, Gap(range(stop, gap.span.stop), gap.labels))
        span = range(gap.span.start, stop)
        scenario.under_way += len(span)
        has_all_methods = len(gap.labels) == len(state.records)
        held = state.held if has_all_methods else None
        return Task(number, state.scenario.point, span, gap.labels, state.rule.most, held)

    def receive(self, reply: Reply) -> None:
        self._pace = reply.pace
        for task in reply.unfinished:
            scenario = self._open[task.scenario]
            scenario.under_way -= len(task.span)
            scenario.waiting.append(Gap(task.span, task.labels))
            scenario.waiting.sort(key=lambda gap: gap.span.start)
        for result in reply.results:
            number = result.task.scenario
            scenario = self._open[number]
            scenario.under_way -= len(result.task.span)
            _enter(scenario.state, result)
            self.touched[number] = scenario.state
            if not (scenario.under_way or scenario.waiting):
                self._refill(number)


def _good_place_to_stop(state: ScenarioState, start: int, wanted: int) -> int:
    """Return the end of a chunk, which the worker can then tally, or else the end of a block."""
    last = start + wanted - 1
    chunk = state.rule.chunks.around(last)
    if len(chunk) <= 4 * wanted:
        return chunk.stop
    is_vectorized = all(variant.function.vectorized for variant in state.scenario.variants)
    blocks = vector_blocks(LARGEST_BLOCK) if is_vectorized else loop_blocks(LARGEST_BLOCK)
    return blocks.around(last).stop


def _enter(state: ScenarioState, result: TaskResult) -> None:
    span = result.task.span
    for label in result.task.labels:
        record, sample = state.records[label], result.samples[label]
        record.note_settings(result.outputs.get(label, sample), state.scenario.design.config)
        if not record.sample or span.start < record.sample.span.start:
            record.sample = sample
        if label in result.outputs:
            state.add_outputs(label, result.outputs[label])
        if label in result.totals:
            state.add_total(label, span, result.totals[label])
    if not result.totals:
        state.tally(span)
