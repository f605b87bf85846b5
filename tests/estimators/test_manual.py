import doctest

import pytest

from twinsim.bundled import ROOT


@pytest.mark.parametrize("page", ["estimators.md", "summarize.md"])
def test_the_pages_examples_print_what_they_show(page):
    result = doctest.testfile(str(ROOT / "docs" / page), module_relative=False)
    assert result.attempted
    assert not result.failed
