"""Sorting many failing inputs into a few distinct failures, those on ordinary inputs first.

Each input has features: its kinds, the options that it sets and the branches of R that it reaches.
Take the most ordinary failing input, and that feature of it which fails most reliably. All other
inputs with that feature are taken to fail for the same reason. Then go on with those that are left.
"""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from twinsim.ports.explore.kinds import oddness, size_of
from twinsim.ports.original.cases import Case
from twinsim.ports.result import PortCheck
from twinsim.ports.values.trees import leaves

ANY_INPUT = "any"
_MOST_FAILURES = 5

Features = frozenset[Hashable]


def features_of(case: Case) -> Features:
    options = ((name, x) for name, x in case.args.items() if isinstance(x, str | bool))
    return frozenset({ANY_INPUT, *case.kinds, *case.changed, *options, *case.reached})


@dataclass(frozen=True)
class Failure:
    case: Case
    result: PortCheck
    symptom: str  # such as "values", or the type of the port's error
    features: Features

    @property
    def oddness(self) -> int:
        """An input on which R itself gives NaN is no ordinary one, whatever its kinds."""
        if not self.case.original:
            return max(oddness(self.case.kinds), 1)
        arrays = (leaf.values for leaf in leaves(self.case.original.run(0, "sites").value))
        is_undefined = any(x.dtype == float and not np.isfinite(x).all() for x in arrays)
        return max(oddness(self.case.kinds), int(is_undefined))


def distinct(
    failures: Sequence[Failure], passing: Counter[Hashable]
) -> Iterator[tuple[Failure, Hashable]]:
    """Yield one failure of each sort, with its telling feature.

    `passing` counts the features of the inputs that passed.
    """
    # A call that the package's authors wrote says more than a generated one.
    left = sorted(failures, key=lambda x: (x.oddness, not x.case.origin, size_of(x.case.args)))
    for _ in range(_MOST_FAILURES):
        if not left:
            return
        first = left[0]
        alike = [x for x in left if x.symptom == first.symptom]
        failing = Counter(feature for x in alike for feature in x.features)
        shares = {x: failing[x] / (failing[x] + passing[x] + 1) for x in first.features}
        feature = max(sorted(shares, key=repr), key=shares.__getitem__)
        yield first, feature
        left = [x for x in left if x.symptom != first.symptom or feature not in x.features]
