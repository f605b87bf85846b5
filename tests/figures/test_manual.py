"""The examples in docs/figures.md and docs/report.md."""

import re
import sys
from pathlib import Path
from types import ModuleType

from twinsim.figures.labels import OwnLabels

DOCS = Path(__file__).parents[2] / "docs"


def test_the_examples_of_figures_and_findings_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    notebook = ModuleType("__main__")
    monkeypatch.setitem(sys.modules, "__main__", notebook)
    # The pages add to the study of the how-to page on Python.
    tutorial = (DOCS / "how-to/python.md").read_text(encoding="utf-8")
    exec(re.findall(r"```python\n(.*?)```", tutorial, re.DOTALL)[0], vars(notebook))
    for page in ("figures.md", "report.md"):
        text = (DOCS / page).read_text(encoding="utf-8")
        for example in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
            exec(example, vars(notebook))
    written = {path.relative_to(tmp_path).as_posix() for path in tmp_path.rglob("*.pdf")}
    assert written == {"performance.pdf", "figures/lollipop.pdf"}
    assert notebook.largest_error(notebook.results.summary).startswith("The MSE peaks at $n = 5$")
    plot = notebook.spread(notebook.results.summary, OwnLabels(sample_mean="Mean"))
    assert (set(plot.data["method"]), plot.labels.x) == ({"Mean", "sample_median"}, "n")
