"""A plugin that keeps R out of reach, and skips each test that turns out to need it.

`make test-lowest` loads it. By hand: `python -m pytest -p tests.without_r tests/engine`.
"""

import os

import pytest

# No folder can be made here, so no process that a test starts can find or install R.
NO_CACHE = os.path.join(os.devnull, "no-r")


def pytest_configure():
    os.environ["TWINSIM_CACHE"] = NO_CACHE


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if report.failed and f"R cannot be installed in {NO_CACHE}" in str(call.excinfo.value):
        report.outcome = "skipped"
        report.longrepr = (str(item.path), item.location[1], "It needs R.")
    return report
