"""Opening a finished study from its folder, with none of its code."""

import warnings
from dataclasses import fields
from pathlib import Path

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
    """A finished study, such as `results/STUDY`, as the `Results` that `twinsim.run` returns.

    This runs no code of the study's, and needs nothing outside the folder.
    """
    saved = _Saved(Folder(_find(Path(folder).expanduser())))
    return Results(saved.described.about, saved.table)


def _find(path: Path) -> Path:
    """A file of a study stands for it, and so does a `results/` that has no other."""
    path = path.parent if path.is_file() else path
    if (path / "summary.csv").is_file():
        return path
    near = path if path.is_dir() else path.parent
    studies = sorted(file.parent.name for file in near.glob("[!.]*/summary.csv"))
    if not path.is_dir():
        hint = nearest(path.name, studies) or "Name a study's folder, such as results/STUDY."
        raise InputError(f"{path} does not exist. {hint}")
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


class _Saved:
    def __init__(self, folder: Folder) -> None:
        self.folder, self._is_format_1 = folder, STUDY not in folder.files
        self.described = format_1.describe(folder) if self._is_format_1 else self._describe()

    def _describe(self) -> Description:
        with damage_in(path := self.folder.path / STUDY):
            study = from_json(self.folder[STUDY])
            if study["format"] > FORMAT:
                raise InputError(
                    f"{path} is in format {study['format']}. Upgrade twinsim to read it."
                )
            self._warn_of(self.folder.changed(study["tables"]))
            known = {field.name for field in fields(About)}
            about = About(**{k: value for k, value in study["about"].items() if k in known})
            scenarios = [row | study["shared"] for row in study["scenarios"]]
            return Description(about, study["levels"], scenarios, "solved.csv" in study["tables"])

    def _warn_of(self, changed: list[str]) -> None:
        for name in changed:
            warnings.warn(
                f"{self.folder.path / name} has changed since it was built.", stacklevel=5
            )

    def table(self, name: str) -> pd.DataFrame:
        about, path = self.described.about, self.folder.path / f"{name}.csv"
        if name == "replicates":
            return self._replicates()
        if name == "scenarios":
            return from_rows(name, about, self.described.scenarios)
        if name == "routines":
            return self._routines() if about.routines else from_rows(name, about, [])
        if name == "solved" and not self.described.is_solved:
            return from_rows(name, about, [])
        if name == "crosscheck" and not self._is_format_1:
            self._checked()
        rows = read_rows(path, self.folder[path.name], about.columns(name), self.described.levels)
        return from_rows(name, about, rows)

    def _replicates(self) -> pd.DataFrame:
        with damage_in(self.folder.path / REPLICATES):
            file = pa.BufferReader(self.folder[REPLICATES])
            texts = [field.name for field in pq.read_schema(file) if field.type == pa.string()]
            return pq.ParquetFile(file, read_dictionary=texts).read().to_pandas()

    def _routines(self) -> pd.DataFrame:
        if not self._is_format_1:
            return self._checked()
        warnings.warn(
            f"{self.folder.path} is in format 1, which did not keep the routines' table. "
            "Run the study again to get it.",
            stacklevel=5,
        )
        return from_rows("routines", self.described.about, [])

    def _checked(self) -> pd.DataFrame:
        """The routines' table, once it is sure that the checks were made on these results."""
        with damage_in(self.folder.path / CHECKED):
            checked = from_json(self.folder[CHECKED]) if CHECKED in self.folder.files else None
            if not checked or STUDY in (changed := self.folder.changed(checked["tables"])):
                raise InputError(
                    f"The results in {self.folder.path} have not been cross-checked, since their "
                    "build stopped before that. Finish it with `twinsim run`."
                )
            self._warn_of(changed)
            return pd.DataFrame(checked["routines"])
