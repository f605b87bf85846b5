"""Performance measures with Monte Carlo standard errors, from mergeable summaries.

`tally` reduces a method's outputs to moments, `merge` joins two tallies, and `measures` turns a
tally into values with their errors. docs/measures.md has the formulas.
"""

from twinsim.measures.exact import complete_exact
from twinsim.measures.formulas import (
    MEASURES,
    NO_P_VALUE,
    NULL_HOLDS,
    Measure,
    defined,
    measures,
    noted,
    proportion,
)
from twinsim.measures.tallies import OUTPUTS, SCORES, Columns, Tally, merge, scores, tally

__all__ = [
    "MEASURES",
    "NO_P_VALUE",
    "NULL_HOLDS",
    "OUTPUTS",
    "SCORES",
    "Columns",
    "Measure",
    "Tally",
    "complete_exact",
    "defined",
    "measures",
    "merge",
    "noted",
    "proportion",
    "scores",
    "tally",
]
