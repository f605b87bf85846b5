"""How a worker computes replicates for a run. It has its own copy of the design."""

import time
from typing import NamedTuple

from twinsim.config import Point
from twinsim.engine.design import Design
from twinsim.engine.execution.spot_check import SAMPLE
from twinsim.engine.outputs import Outputs, join
from twinsim.engine.random.streams import Blocks
from twinsim.engine.scenario import Scenario
from twinsim.engine.totals import Total, total_up
from twinsim.heap import keep_heap

TIME_SLICE = 0.2  # seconds that a worker should take for one batch of tasks


class Task(NamedTuple):
    """Replicates of one scenario that one worker is to compute."""

    scenario: int  # the scheduler's number for it
    point: Point
    span: range
    labels: tuple[str, ...]
    most: int  # where the scenario's last chunk ends
    held: int | None  # if the worker may tally whole chunks, the outputs that it must still send


class TaskResult(NamedTuple):
    """The results of a task that lies inside one chunk. Each is by the method's label."""

    task: Task
    outputs: dict[str, Outputs]
    samples: dict[str, Outputs]  # the first few outputs, for the spot check
    totals: dict[str, Total]  # empty unless the task was a whole chunk


class Reply(NamedTuple):
    """What a worker sends back for a batch of tasks."""

    results: list[TaskResult]
    unfinished: list[Task]
    pace: float  # seconds per replicate


def compute(design: Design, tasks: list[Task], chunks: Blocks) -> Reply:
    """Work through tasks until the time slice is used up twice over, and hand back the rest."""
    keep_heap()
    began = time.perf_counter()
    deadline = began + 2 * TIME_SLICE
    results: list[TaskResult] = []
    unfinished: list[Task] = []
    for task in tasks:
        start, stop = task.span.start, task.span.stop
        while start < stop:
            if results and time.perf_counter() > deadline:
                unfinished.append(task._replace(span=range(start, stop)))
                break
            whole = chunks.around(start)
            chunk = range(whole.start, min(whole.stop, task.most))
            part = task._replace(span=range(start, min(stop, chunk.stop)))
            results.append(_compute_in_chunk(design, part, chunk, deadline))
            start = results[-1].task.span.stop
    done = sum(len(result.task.span) for result in results)
    return Reply(results, unfinished, (time.perf_counter() - began) / done)


def _compute_in_chunk(design: Design, task: Task, chunk: range, deadline: float) -> TaskResult:
    scenario = Scenario.latest(design, task.point, task.labels)
    steps = _run_until(scenario, task.span, deadline)
    outputs = {label: join([step[label] for step in steps]) for label in task.labels}
    done = outputs[task.labels[0]].span
    samples = {label: each.cut(done.start, done.start + SAMPLE) for label, each in outputs.items()}
    totals = {}
    if task.held is not None and done == chunk:
        totals = total_up(design, outputs).methods
        if done.start < task.held:
            outputs = {label: each.cut(done.start, task.held) for label, each in outputs.items()}
        else:
            outputs = {}
    return TaskResult(task._replace(span=done), outputs, samples, totals)


def _run_until(scenario: Scenario, span: range, deadline: float) -> list[dict[str, Outputs]]:
    """Run a span in steps, and stop early at the deadline. The first step measures the pace."""
    steps = []
    start, count = span.start, len(span) // 16
    while start < span.stop:
        stop = min(scenario.blocks.around(start + count).stop, span.stop)
        began = time.perf_counter()
        steps.append(scenario.run(start, stop))
        now = time.perf_counter()
        if now > deadline:
            break
        count = int((deadline - now) / (now - began) * (stop - start))
        start = stop
    return steps
