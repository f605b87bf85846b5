"""Runs replicates. It knows no R, no plotting and no Snakemake.

Other packages import from here, and what a function is from `twinsim.engine.functions`.
"""

from twinsim.engine.design import Design, Variant
from twinsim.engine.drawn import Drawn
from twinsim.engine.execution.request import Request, Shard
from twinsim.engine.execution.run import Finished, Run
from twinsim.engine.functions.locating import FAILED_SOMEWHERE, SOMEWHERE
from twinsim.engine.functions.vectorized import WHOLE_BLOCK
from twinsim.engine.outputs import Outputs, join, rows_of
from twinsim.engine.scenario import Scenario
from twinsim.engine.stopping import Rule
from twinsim.engine.totals import Totals, measures_of, rescalings, total_up, with_derived
from twinsim.engine.trial import SPARE_TIME, first_outputs, representative
from twinsim.engine.trial import trial as try_methods
