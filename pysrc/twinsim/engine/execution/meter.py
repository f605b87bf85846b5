"""Progress as plain lines, which suit a terminal, a pipe and several jobs at once alike."""

import sys
import time

from twinsim.engine.execution.schedule import Schedule


class ProgressLines:
    """Silent for quick work; then a line every so often, ever more rarely."""

    def __init__(self, what: str) -> None:
        self._what = what
        self._start: tuple[float, float] | None = None  # when, and how much was done by then
        self._due = 2.0

    def __call__(self, schedule: Schedule) -> None:
        now, done = time.monotonic(), schedule.fraction_done()
        self._start = self._start or (now, done)
        elapsed, gained = now - self._start[0], done - self._start[1]
        if elapsed < self._due or not gained or done == 1:
            return
        self._due = elapsed + min(max(elapsed / 4, 3), 60)
        left = elapsed * (1 - done) / gained
        bound = "at most" if schedule.design.target_mcse else "about"
        print(
            f"{self._what}: {done:.0%} done, {schedule.finished:,} of {len(schedule.points):,} "
            f"scenarios, {bound} {f'{left:.0f} s' if left < 120 else f'{left / 60:.0f} min'} left",
            file=sys.stderr,
        )
