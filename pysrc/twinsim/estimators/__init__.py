"""Estimators for your own data, with their exact risks. They need neither R nor a study."""

from twinsim.estimators.cap_search import Caps, cheapest_caps
from twinsim.estimators.events import Probability, event_probability
from twinsim.estimators.poisson import (
    poisson_bayes,
    poisson_bayes_risk,
    poisson_bayes_wins,
    poisson_mle,
    poisson_mle_risk,
)
from twinsim.estimators.shrinkage import james_stein, james_stein_risk, shrink
from twinsim.estimators.stopping import (
    Stopped,
    capped,
    fixed_n,
    geometric_naive,
    geometric_unbiased,
    negative_binomial,
)
from twinsim.estimators.stopping_exact import (
    Exact,
    Law,
    capped_exact,
    capped_law,
    fixed_n_exact,
    geometric_naive_exact,
    geometric_unbiased_exact,
    negative_binomial_exact,
)

__all__ = [
    "Caps",
    "Exact",
    "Law",
    "Probability",
    "Stopped",
    "capped",
    "capped_exact",
    "capped_law",
    "cheapest_caps",
    "event_probability",
    "fixed_n",
    "fixed_n_exact",
    "geometric_naive",
    "geometric_naive_exact",
    "geometric_unbiased",
    "geometric_unbiased_exact",
    "james_stein",
    "james_stein_risk",
    "negative_binomial",
    "negative_binomial_exact",
    "poisson_bayes",
    "poisson_bayes_risk",
    "poisson_bayes_wins",
    "poisson_mle",
    "poisson_mle_risk",
    "shrink",
]
