"""The config of a study that is a SimDesign script, as far as it can be known without R."""

from pathlib import Path

from twinsim.config.model import StudyConfig
from twinsim.config.r_outline import tokens_of, unquoted

# The script decides all else, so any other key would be ignored.
_ALLOWED = {
    *("simdesign", "r_packages", "inputs", "time_limit", "exclude", "derived"),
    *("figures", "show", "x", "labels", "call", "split", "r_folder"),
    *("replications", "resamples", "source", "script_args"),
    *("facet", "nominal", "better"),
}


def keys_in_conflict(study: StudyConfig) -> list[str]:
    """List the keys that the config sets, although the script decides them."""
    if study.r == study.simdesign:  # It comes from a manifest, which has every key written out.
        return []
    barred = study.model_fields_set - _ALLOWED
    fields = StudyConfig.model_fields
    return [field.alias or name for name, field in fields.items() if name in barred]


def as_r_study(study: StudyConfig) -> StudyConfig:
    """Name the script as the study's R file, and add SimDesign to its packages."""
    packages = list(dict.fromkeys(["SimDesign", *study.r_packages]))
    return study.model_copy(update={"r": study.simdesign, "r_packages": packages})


def is_script(path: Path) -> bool:
    """Return whether a path is an R file that names both SimDesign and its `runSimulation`."""
    if path.suffix.lower() != ".r" or not path.is_file():
        return False
    tokens = tokens_of(path)
    return "runSimulation" in tokens and "SimDesign" in map(unquoted, tokens)
