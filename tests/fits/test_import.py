"""Importing `fits` and fitting a model change nothing in the process, and load little."""

import subprocess
import sys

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
