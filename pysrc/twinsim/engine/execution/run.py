"""Simulating a design's scenarios into a store, and reading them back."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from twinsim.config import Point
from twinsim.engine.design import Design
from twinsim.engine.execution.progress import Progress, goal
from twinsim.engine.execution.schedule import Schedule
from twinsim.engine.execution.worker import Worker
from twinsim.engine.pilot import pilot
from twinsim.engine.store import Store
from twinsim.errors import TwinsimError
from twinsim.processes.pickling import dumps
from twinsim.processes.pool import Pool


@dataclass
class Run:
    design: Design
    make_design: Callable[[], Design]  # picklable, for worker processes
    store: Store
    cores: int = 1
    on_progress: Callable[[Schedule], None] = lambda schedule: None

    def simulate(self, points: Sequence[Point]) -> None:
        """Compute whatever the store lacks of these scenarios."""
        schedule = Schedule(self.design, points, self.store)
        if schedule.has_work():
            make_design = self.make_design
            load = dumps(lambda: Worker(make_design()))
            with Pool[Worker](load, self.cores, self.design.config.time_limit) as pool:
                pool.do(lambda worker: pilot(worker.design))

                def next_task() -> Any:
                    claims = schedule.claim() if schedule.has_work() else []
                    return claims and (lambda worker: worker.work(claims))

                def receive(_: Any, report: Any) -> None:
                    schedule.receive(report)
                    self.on_progress(schedule)

                pool.run(next_task, receive)

    def finished(self) -> Iterator[Progress]:
        """Each scenario's result in turn. What the store has lost is computed again."""
        points = self.design.config.scenarios
        for index, point in enumerate(points):
            progress = self.store.load(point)
            if not (progress and progress.final and progress.goal == goal(self.design)):
                self.simulate(points[index:])
                progress = self.store.load(point)
            if not progress:
                raise TwinsimError(
                    f"A file of the study `{self.design.name}` changed meanwhile. Run it again."
                )
            yield progress
