"""A pilot run: summarizing a few replicates first, so that a mistake does not wait for the end.

The engine's own trial shows that the methods run. The pilot tries what is otherwise first used
after the run: `exact`, the study's own measures, and the names in the config. Whatever gets past it
is found by `twinsim.results.collecting`, which loses no result to it.
"""

from typing import Any

from twinsim.processes.pool import Pool
from twinsim.results.pilot.checks import SummaryCheck, check_summarise
from twinsim.results.pilot.second_language import try_second_language
from twinsim.study.binding import Twins
from twinsim.study.measures import further_measures


def run_pilot(twins: Twins, pool: Pool[Any], language: str, labels: set[str]) -> None:
    """Raise what would stop the study later. A run is about to compute the methods `labels`."""
    if language == twins.languages[0]:
        for later in twins.languages[1:]:
            try_second_language(twins, pool, twins.design(later))
    config = twins.config
    design = twins.design(language)
    calls_users_code = "exact" in design.roles or further_measures(twins)
    if config.simdesign:
        check_summarise(twins, pool, design, labels)
    elif calls_users_code or config.wanted_measures() or config.labels or config.plots_by_target:
        SummaryCheck(twins, pool).run(design, labels)
