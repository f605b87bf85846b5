"""All that the report is told about one study."""

from dataclasses import dataclass, field
from typing import Any

from twinsim.results.schema import Results


@dataclass
class Chapter:
    results: Results
    # As `write_figures` returns them; the files are in STUDY/figures under the results folder.
    figures: list[dict[str, str]] = field(default_factory=list)
    findings: list[str] = field(default_factory=list)  # the study's own, in Markdown
    config: dict[str, Any] = field(default_factory=dict)  # the study's part, as JSON values
    code: dict[str, str] = field(default_factory=dict)  # file name -> text
    # The figures and findings that failed. Writing the report adds any general finding that does.
    faults: list[str] = field(default_factory=list)
