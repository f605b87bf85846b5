"""Performance measures with Monte Carlo standard errors, from mergeable summaries.

`tally` reduces a method's outputs to moments, `merge` joins two tallies, and `measures` turns a
tally into values with their errors. docs/measures.md has the formulas.
"""

from twinsim.measures.bootstrap import RESAMPLES, bootstrapped, resamples
from twinsim.measures.exact import complete_exact
from twinsim.measures.formulas import (
    LEFT_OUT,
    MEASURES,
    NULL_HOLDS,
    PAIRED,
    Measure,
    defined,
    measures,
    noted,
    noted_if_fewer,
    proportion,
)
from twinsim.measures.robust import ROBUST, robust
from twinsim.measures.tallies import (
    DECISIONS,
    OUTPUTS,
    SCORES,
    Columns,
    Tally,
    interval,
    merge,
    scores,
    tally,
)
