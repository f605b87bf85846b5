"""The report: one HTML page, LaTeX tables, and the lines that end a run."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from twinsim.report.chapter import Chapter

__all__ = ["Chapter", "write_report"]


def write_report(
    results_folder: str | Path, chapters: Sequence[Chapter], manifest: Mapping[str, Any]
) -> list[Path]:
    """Write report.html and STUDY/tables/NAME.tex, and return the paths of all that was written."""
    # Imported here, so that the closing lines of a run do not wait for the page's libraries.
    from twinsim.figures.view import View
    from twinsim.files import write_text
    from twinsim.names import printable
    from twinsim.report import differing, latex, page

    folder = Path(results_folder)
    views = [View(chapter.results) for chapter in chapters]
    for view in views:
        differing.mark_methods(view)
    texts = {folder / "report.html": page.render(folder, chapters, views, manifest)}
    for view in views:
        for name, text in latex.files(view).items():
            texts[folder / view.about.name / "tables" / f"{name}.tex"] = text
    for path, text in texts.items():
        write_text(path, printable(text))
    return list(texts)
