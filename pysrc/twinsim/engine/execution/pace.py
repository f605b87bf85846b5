"""How long a run will take, roughly, which decides how many cores its job asks for."""

import time

from twinsim.engine.design import Design
from twinsim.engine.pilot import spread
from twinsim.engine.scenario import Scenario

_QUICK = 5  # seconds


def is_quick(design: Design) -> bool:
    """Whether the whole run will take a few seconds at most, by the pace of some replicates."""
    points = design.config.scenarios
    allowed = _QUICK / (len(points) * design.reps)  # seconds per replicate
    if allowed < 1e-6:  # too little to measure on so few replicates
        return False
    for point in spread(points, 3):
        scenario = Scenario(design, point)
        # The first calls also import and compile. Each step is taken only if the last was short.
        for start, stop, limit in [(0, 1, 0.5), (1, 8, 0.02), (256, 512, 0.002 + 256 * allowed)]:
            began = time.perf_counter()
            scenario.run(start, stop)
            if time.perf_counter() - began > limit:
                return False
    return True
