"""Performance measures with Monte Carlo standard errors, from summaries that can be merged.

`tally` reduces a method's outputs to moments, `merge` joins two tallies, and `measures` turns a
tally into values with their errors. So a run never needs all of its replicates in memory.
Measures without a formula for their error, such as the `robust` ones, are bootstrapped instead.
docs/measures.md has the formulas.
"""

from twinsim.measures.bootstrap import RESAMPLES, bootstrapped, resamples
from twinsim.measures.differences import (
    difference_of_means,
    difference_of_resampled,
    replicate_values,
)
from twinsim.measures.exact import complete_exact
from twinsim.measures.from_moments import MEASURES, PAIRED, measures
from twinsim.measures.measure import (
    LEFT_OUT,
    MIXES_NULLS,
    NULL_HOLDS,
    OVER_COMPONENTS,
    PAIRED_WITH,
    Measure,
    join_notes,
    noted,
    noted_if_fewer,
    proportion,
)
from twinsim.measures.robust import ROBUST, robust
from twinsim.measures.scoring import (
    DECISIONS,
    OUTPUTS,
    RATES_BY_NULL,
    SCORES,
    SCORES_BY_NULL,
    Columns,
    interval,
    is_null,
    scores,
)
from twinsim.measures.tallies import Tally, defined, merge, tally
from twinsim.measures.vectors import LONGEST_KEPT_VECTOR, split_error
