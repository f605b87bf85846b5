"""The `solve` section of a study's config."""

from typing import TYPE_CHECKING

from pydantic import Field

from twinsim.config.section import Section

if TYPE_CHECKING:
    from twinsim.config.model import StudyConfig


class Solve(Section):
    name: str = Field(alias="for")
    """The value to solve for."""

    def check(self, study: "StudyConfig") -> None:
        """Raise a ValueError if it does not fit the rest of the study's config."""
        raise ValueError("has `solve`, which this version lacks")
