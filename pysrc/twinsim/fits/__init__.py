"""R's model fits, for every replicate of a block at once.

A replicate's results are the same, bit for bit, whatever else is in its block. Three habits keep
that so. Replicates are fitted together only if their complete data have one shape, so nothing is
padded or masked. Arrays are in C order with the replicate first, so each sum runs over one
replicate's numbers in one order. And each choice, such as when to stop, is made by replicate.
"""

from twinsim.fits.comparison import anova
from twinsim.fits.cox import coxph
from twinsim.fits.generalized import glm
from twinsim.fits.linear import lm
from twinsim.fits.mixed.generalized import glmer
from twinsim.fits.mixed.linear import lmer
from twinsim.fits.problems import FitError, FitFailure, FitMessage, FitRefusal, FitWarning
from twinsim.fits.resampling import bootstrap
from twinsim.fits.result import Fit

__all__ = [
    "Fit",
    "FitError",
    "FitFailure",
    "FitMessage",
    "FitRefusal",
    "FitWarning",
    "anova",
    "bootstrap",
    "coxph",
    "glm",
    "glmer",
    "lm",
    "lmer",
]
