"""The config: its one model, how it is read from YAML, and the scenarios that it spans."""

from twinsim.config.grid import Point, Value, describe, identity, matches
from twinsim.config.model import Config, MethodConfig, Routine, StudyConfig
from twinsim.config.reading import from_values, read_config

__all__ = [
    "Config",
    "MethodConfig",
    "Point",
    "Routine",
    "StudyConfig",
    "Value",
    "describe",
    "from_values",
    "identity",
    "matches",
    "read_config",
]
