import doctest

import numpy as np
import pytest

from twinsim import ports
from twinsim.compare.equality import compare

PUBLIC = [getattr(ports, name) for name in ports.__all__]


@pytest.mark.parametrize("thing", [*PUBLIC, compare], ids=lambda thing: thing.__name__)
def test_the_example_runs_as_shown(thing):
    names = {"compare": compare, "np": np} if thing is compare else {}
    example = doctest.DocTestParser().get_doctest(thing.__doc__, names, thing.__name__, None, None)
    failed, attempted = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(example)
    assert attempted and not failed
