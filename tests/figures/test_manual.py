import re
import sys
from pathlib import Path
from types import ModuleType

DOCS = Path(__file__).parents[2] / "docs"


def test_the_examples_of_figures_and_findings_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    notebook = ModuleType("__main__")
    monkeypatch.setitem(sys.modules, "__main__", notebook)
    for page in ("figures.md", "report.md"):
        text = (DOCS / page).read_text(encoding="utf-8")
        for example in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
            exec(example, vars(notebook))
    written = {path.relative_to(tmp_path).as_posix() for path in tmp_path.rglob("*.pdf")}
    assert written == {"spread.pdf", "performance.pdf", "figures/lollipop.pdf"}
    assert notebook.largest_error(notebook.results.summary).startswith("The MSE peaks at $n = 5$")
