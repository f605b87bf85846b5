"""Runs replicates. It knows no R, no plotting and no Snakemake.

Other packages import from here, and what a function is from `twinsim.engine.functions`.
"""

from twinsim.engine.design import Design, Variant
from twinsim.engine.execution.archive import Visit
from twinsim.engine.execution.run import Finished, Run, Shard
from twinsim.engine.outputs import Outputs, join
from twinsim.engine.scenario import Drawn, Scenario
from twinsim.engine.stopping import Rule
from twinsim.engine.totals import Totals, factor, measures_of, total_up
from twinsim.engine.trial import spread
