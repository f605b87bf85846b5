"""Each shortcut gives what the plain way gives, and importing `fits` takes none."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from twinsim.fits import shortcuts

# Prints what a fresh process looks like before and after the import, and what it had to load.
IMPORT = """
import os, sys, tracemalloc, warnings
import numpy as np

def state():
    return np.getbufsize(), np.geterr(), dict(os.environ), warnings.filters[:], sys.meta_path[:]

before = state()
tracemalloc.start()
import twinsim.fits
print(state() == before, tracemalloc.get_traced_memory()[1] < 20 << 20)
data = {"y": [1, 2, 4, 3], "a": [0, 1, 0, 1], "b": range(4)}
twinsim.fits.glm("y ~ a * b - a:b", data, "poisson")
print(state() == before, sys.modules.keys() & {"pandas", "scipy"})
"""


def test_importing_and_fitting_leave_the_process_as_it_was():
    printed = subprocess.check_output([sys.executable, "-c", IMPORT], text=True)
    assert printed.split() == ["True", "True", "True", "set()"]


@pytest.mark.parametrize("n", [1, 2, 7, 8])
def test_running_sums_against_cumsum(n):
    values = np.random.default_rng(1).integers(100, size=(3, 2, n)).astype(float)
    np.testing.assert_array_equal(shortcuts.running_sums(values), values.cumsum(axis=-1))
    backwards = values[..., ::-1].cumsum(axis=-1)[..., ::-1]
    np.testing.assert_array_equal(shortcuts.running_sums(values, backwards=True), backwards)


@pytest.mark.parametrize("available", [True, False])
def test_a_stored_column_is_the_column(monkeypatch, available):
    frame = pd.DataFrame({"x": [1.5, 2, 3], "k": [3, 1, 2], "g": pd.Categorical(list("aba"))})
    frame = frame.sort_values("k")[["g", "k", "x"]]
    if not available:
        monkeypatch.delattr(pd.DataFrame, "_get_column_array", raising=False)
    for name in frame:
        assert list(shortcuts.stored_column(frame, name)) == list(frame[name])
