"""What `twinsim harvest` prints."""

import shlex

from twinsim.ports.harvest.harvester import Harvest
from twinsim.ports.harvest.recording import Recorded
from twinsim.ports.lists.exports import reasons_in_words
from twinsim.ports.lists.tables import as_table


def as_text(harvest: Harvest) -> str:
    """Return the problems, a row for each export, and the command to run next."""
    parts = []
    if harvest.problems:
        lines = [f"  {origin}: {problem}" for origin, problem in harvest.problems.items()]
        if any("there is no package called" in x for x in harvest.problems.values()):
            lines.append("Have a package that they need installed with --r-package NAME.")
        parts.append("\n".join(["These did not run to their end without an error:", *lines]))
    rows = [("export", "seen", "kept", "generated", ""), *map(_row, harvest.exports)]
    has_generated = any(export.generated for export in harvest.exports)
    parts.append(as_table(rows, "<>>><", hidden=() if has_generated else (3,)))
    return "\n\n".join([*parts, "\n".join(_closing(harvest))])


def _row(export: Recorded) -> tuple[str, ...]:
    remarks = [*export.limits, *reasons_in_words(export.left_out)]
    if not export.kept and not remarks:
        remarks = ["R refuses each call" if export.refused else "nothing calls it"]
    counts = (f"{count:,}" for count in (export.seen, export.kept, export.generated))
    return export.name, *counts, "\n".join(remarks)


def _closing(harvest: Harvest) -> list[str]:
    recorded = sum(bool(export.kept) for export in harvest.exports)
    examples, tests = harvest.scripts["examples"], harvest.scripts["tests"]
    lines = [
        f"Recorded {recorded} of {len(harvest.exports)} exports of {harvest.package.name} "
        f"{harvest.version}. Files of examples: {examples}. Files of tests: {tests}."
    ]
    if not (tests or harvest.package.folder):
        lines.append(
            "An installed package seldom has its tests. For those, name its source folder."
        )
    if any("spread" in limit for export in harvest.exports for limit in export.limits):
        lines.append(
            "To keep more calls, add --explore, which allows more time, or raise --max-calls."
        )
    return [*lines, f"Next: twinsim check {shlex.quote(str(harvest.listing))}"]
