"""Where R's environments are described and kept."""

import os
from pathlib import Path

from twinsim.bundled import ROOT

PINS = ROOT / "workflow" / "envs" / "r.yaml"


def cache_folder() -> Path:
    if chosen := os.environ.get("TWINSIM_CACHE"):
        return Path(chosen).expanduser().resolve()
    from platformdirs import user_cache_path

    return user_cache_path("twinsim").resolve()


def ready_marker(folder: Path) -> Path:
    """Return the file that is written last, so that a half-made environment is never used.

    That of a conda environment lists the packages that were asked for, but that conda-forge lacks.
    """
    return folder / "twinsim-ready"
