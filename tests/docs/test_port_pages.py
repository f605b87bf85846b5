"""The pages on ports do what they show."""

import runpy

import pytest


@pytest.mark.long
def test_the_tutorial_ends_with_a_test_that_guards_the_port(reader):
    assert len(reader.follow("docs/tutorials/port.md")) == 4
    test = runpy.run_path("test_spread.py")["test_spread_against_r"]
    test()
    reader.project.edit("spread.py", "n < 2", "n < 1")
    with pytest.raises(AssertionError, match="differs"):
        test()


def test_a_model(reader):
    assert len(reader.follow("docs/how-to/port-results.md")) == 1


@pytest.mark.long
def test_a_whole_package(reader):
    _, table = reader.follow("docs/how-to/port-package.md")
    assert "1 of 1 checks pass" in table
