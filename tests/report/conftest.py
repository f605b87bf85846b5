import numpy as np
import pandas as pd
import pytest
from PIL import Image

from twinsim.report import Chapter, write_report
from twinsim.results.schema import About, Results

SUMMARY = {
    **{"language": "python", "method": "a", "target": "", "measure": "mse", "value": 1.0},
    **{"mcse": 0.01, "exact": np.nan, "reps": 10_000, "undefined": 0, "failed": 0, "warned": 0},
    "note": "",
}
CROSSCHECK = {
    **{"check": "same_draws", "subject": "a", "verdict": "matches", "compared": 100},
    **{"max_rel_diff": 1e-16, "note": ""},
}
MESSAGES = {
    "language": "r",
    "method": "a",
    "problem": "failed",
    "message": "",
    "occurrences": 1,
    "replay": "",
}
MANIFEST = {"format": 1, "twinsim": "1", "seed": 7, "config": {}, "code": {}, "versions": {}}


def _results(summary, crosscheck=(), messages=(), **about):
    """Results from rows that give only what differs from the defaults; other keys are the grid."""
    grid = [name for name in summary[0] if name not in [*SUMMARY, *about.get("tuning", ())]]

    def frame(rows, defaults):
        columns = [*grid, *about.get("tuning", ()), *defaults]
        return pd.DataFrame([defaults | row for row in rows], columns=columns)

    tables = {
        "summary": frame(summary, SUMMARY),
        "crosscheck": frame(crosscheck, CROSSCHECK),
        "messages": frame(messages, MESSAGES),
    }
    return Results(About(**{"name": "trial", "grid": grid, "reference": "a"} | about), tables.get)


@pytest.fixture(scope="session")
def results():
    return _results


@pytest.fixture(scope="session")
def build():
    def write(folder, results, caption="", **chapter):
        figures = folder / results.about.name / "figures"
        figures.mkdir(parents=True)
        Image.new("RGB", (40, 30), "teal").save(figures / "plot.png")
        chapters = [Chapter(results, [{"name": "plot", "caption": caption}], **chapter)]
        return write_report(folder, chapters, MANIFEST)

    return write


@pytest.fixture(scope="session")
def odd_text():
    return "=<script>alert(1)</script> $a$ 5% a_b \"q\" 'r' θΩ é & # {x} ~^\\ | `c` -- [z]"


@pytest.fixture(scope="session")
def odd_results(odd_text):
    """A study with that text wherever a user can put text."""
    where = {f"{odd_text}!": odd_text}
    return _results(
        [
            where | {"n": n, "method": method, "target": odd_text, "value": n * size, "failed": 1}
            for n in range(1, 31)
            for method, size in ((odd_text, -1), ("[b", 1))
        ],
        [where | {"subject": odd_text, "verdict": "differs", "note": odd_text}],
        [where | {"method": odd_text, "message": odd_text, "replay": odd_text}],
        title=odd_text,
        aim=r"<script>alert(2)</script> $\text{<script>alert(3)</script>}$ ![](missing.png)",
    )
