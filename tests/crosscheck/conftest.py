import pytest

from twinsim.crosscheck.true_values import true_values


@pytest.fixture
def truth_row(opened, project):
    """Compares the `truth` of a Python and an R file, without the study's run or other checks."""

    def truth_row(python, r):
        with opened(python, r=project.write("s.R", r), reps=30) as study:
            [row] = [row for row in true_values(study.twins) if row["subject"] == "truth"]
        return row

    return truth_row
