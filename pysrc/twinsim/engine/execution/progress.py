"""Progress as plain lines, which suit a terminal, a pipe and several jobs at once alike."""

import sys
import time

_FIRST_LINE = 2.0  # seconds
_SHORTEST_PAUSE, _LONGEST_PAUSE = 3, 60  # seconds


class ProgressLines:
    """Stays silent for quick work, and then prints a line every so often, ever more rarely."""

    def __init__(self, what: str, scenarios: int, may_stop_early: bool) -> None:
        self._what = what
        self._scenarios = scenarios
        self._bound = "at most" if may_stop_early else "about"
        self._start: tuple[float, float] | None = None  # when, and how much was done by then
        self._due = _FIRST_LINE

    def show(self, scenarios_done: float) -> None:
        now = time.monotonic()
        done = scenarios_done / self._scenarios
        self._start = self._start or (now, done)
        began, done_at_first = self._start
        elapsed, gained = now - began, done - done_at_first
        if elapsed < self._due or not gained or done == 1:
            return
        self._due = elapsed + min(max(elapsed / 4, _SHORTEST_PAUSE), _LONGEST_PAUSE)
        left = elapsed * (1 - done) / gained
        time_left = f"{left:.0f} s" if left < 120 else f"{left / 60:.0f} min"
        print(f"{self._what}: {done:.0%} done, {self._bound} {time_left} left", file=sys.stderr)
