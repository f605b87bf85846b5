"""Opening a finished study from its folder, with none of its code."""

import warnings
from dataclasses import fields
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from twinsim.errors import InputError, nearest
from twinsim.results import format_1
from twinsim.results.encoding import from_json
from twinsim.results.folder import Description, Folder, damage_in
from twinsim.results.frames import from_rows
from twinsim.results.read import read_rows
from twinsim.results.saving import CHECKED, FORMAT, REPLICATES, STUDY
from twinsim.results.schema import About, Results


def load(folder: str | Path) -> Results:
    """Open the results of a study that `twinsim run` has built.

    This runs no code of the study's, and needs nothing outside the folder. The files are read at
    once, so a later build does not change the result.

    Args:
        folder: The study's folder, such as "results/STUDY". One of its tables will do, and so will
            a "results" folder that holds only one study.

    Returns:
        The `Results` that `twinsim.run` would give for the study.

    Raises:
        InputError: The folder holds no study or several, or a file is damaged or from a later
            version of twinsim. A table that is missing is an error only when it is used.

    Examples:
        First build a study, as `twinsim run` does from a shell.

        >>> import subprocess, sys
        >>> from pathlib import Path
        >>> _ = Path("tiny.py").write_text('''
        ... from twinsim import Study
        ... study = Study()
        ... @study.method
        ... def twice(n):
        ...     return 2 * n
        ... ''')
        >>> _ = Path("config.yaml").write_text(
        ...     "studies: {tiny: {python: tiny.py, grid: {n: [1, 5]}, figures: []}}"
        ... )
        >>> _ = subprocess.run([sys.executable, "-m", "twinsim", "run"], capture_output=True)

        Then open its folder.

        >>> import twinsim
        >>> summary = twinsim.load("results/tiny").summary
        >>> summary.query("measure == 'mean'").set_index("n")["value"].to_dict()
        {1: 2.0, 5: 10.0}
    """
    saved = _SavedStudy(Folder(_find_study(Path(folder).expanduser())))
    return Results(saved.description.about, saved.table)


def _find_study(path: Path) -> Path:
    """Return the folder of the one study that a path can mean."""
    if path.is_file():
        path = path.parent
    if (path / "summary.csv").is_file():
        return path
    if not path.is_dir():
        hint = nearest(path.name, _studies_in(path.parent))
        hint = hint or "Name a study's folder, such as results/STUDY."
        raise InputError(f"{path} does not exist. {hint}")
    studies = _studies_in(path)
    if len(studies) == 1:
        return path / studies[0]
    if studies:
        raise InputError(
            f"{path} holds several studies: {', '.join(studies)}. Name one, as {path / studies[0]}."
        )
    raise InputError(
        f"{path} has no summary.csv. Name a study's folder, such as results/STUDY, that "
        "`twinsim run` has built."
    )


def _studies_in(folder: Path) -> list[str]:
    return sorted(file.parent.name for file in folder.glob("[!.]*/summary.csv"))


class _SavedStudy:
    """Parses each table of a study's folder when it is asked for."""

    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._is_format_1 = STUDY not in folder.files
        self.description = format_1.describe(folder) if self._is_format_1 else self._describe()

    def _describe(self) -> Description:
        path = self._folder.path / STUDY
        with damage_in(path):
            study = from_json(self._folder[STUDY])
            if study["format"] > FORMAT:
                raise InputError(
                    f"{path} is in format {study['format']}. Upgrade twinsim to read it."
                )
            self._warn_of(self._folder.changed(study["tables"]))
            # A later version may add to the description without a new format.
            known = {field.name for field in fields(About)}
            about = About(**{key: value for key, value in study["about"].items() if key in known})
            scenarios = [row | study["shared"] for row in study["scenarios"]]
            return Description(about, study["levels"], scenarios, "solved.csv" in study["tables"])

    def _warn_of(self, changed: list[str]) -> None:
        for name in changed:
            warnings.warn(
                f"{self._folder.path / name} has changed since it was built.", stacklevel=5
            )

    def table(self, name: str) -> pd.DataFrame:
        about = self.description.about
        if name == "replicates":
            return self._replicates()
        if name == "scenarios":
            return from_rows(name, about, self.description.scenarios)
        if name == "routines":
            return self._routines() if about.routines else from_rows(name, about, [])
        if name == "solved" and not self.description.is_solved:
            return from_rows(name, about, [])
        if name == "crosscheck" and not self._is_format_1:
            self._read_checked()
        path = self._folder.path / f"{name}.csv"
        rows = read_rows(
            path, self._folder[path.name], about.columns(name), self.description.levels
        )
        return from_rows(name, about, rows)

    def _replicates(self) -> pd.DataFrame:
        with damage_in(self._folder.path / REPLICATES):
            file = pa.BufferReader(self._folder[REPLICATES])
            texts = [field.name for field in pq.read_schema(file) if field.type == pa.string()]
            return pq.ParquetFile(file, read_dictionary=texts).read().to_pandas()

    def _routines(self) -> pd.DataFrame:
        if not self._is_format_1:
            with damage_in(self._folder.path / CHECKED):
                return pd.DataFrame(self._read_checked()["routines"])
        warnings.warn(
            f"{self._folder.path} is in format 1, which did not keep the routines' table. "
            "Run the study again to get it.",
            stacklevel=5,
        )
        return from_rows("routines", self.description.about, [])

    def _read_checked(self) -> dict[str, Any]:
        """Return what checked.json holds, or raise an error if it is about other results."""
        folder = self._folder
        with damage_in(folder.path / CHECKED):
            checked = from_json(folder[CHECKED]) if CHECKED in folder.files else {}
            changed = folder.changed(checked["tables"]) if checked else []
        if not checked or STUDY in changed:
            raise InputError(
                f"The results in {folder.path} have not been cross-checked, since their "
                "build stopped before that. Finish it with `twinsim run`."
            )
        self._warn_of(changed)
        return checked
