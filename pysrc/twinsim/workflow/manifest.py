"""What `manifest.json` says of a build: all that a rebuild needs, and no place or time."""

import os
import platform
import re
import sys
from collections.abc import Iterable, Mapping
from importlib import metadata
from pathlib import Path
from typing import Any

import twinsim
from twinsim.cache.inputs import source_hash
from twinsim.config import Config
from twinsim.files import read_text, sha256
from twinsim.results.saving import FORMAT

LIBRARIES = ("numpy", "scipy", "pandas", "pyarrow", "plotnine", "mizani", "matplotlib")


def relative(path: str, config: Config) -> str:
    return Path(os.path.relpath(path, config.base)).as_posix()


def portable(config: Config) -> dict[str, Any]:
    """The config with relative paths, and without what only says where and how to compute."""
    values = config.model_dump(include={"seed", "studies"})
    for study in values["studies"].values():
        for key in ("python", "r", "simdesign"):
            study[key] = study[key] and relative(study[key], config)
        study["inputs"] = [relative(path, config) for path in study["inputs"]]
        study["r_packages"] = [
            f"./{relative(name, config)}" if os.path.isabs(name) else name
            for name in study["r_packages"]
        ]
    return values


def describe_build(
    config: Config, sources: Iterable[str], r_versions: Mapping[str, str]
) -> dict[str, Any]:
    files = [Path(source) for source in sources if os.path.isfile(source)]
    libraries = sorted({*LIBRARIES, *_imported(files)}, key=str.lower)
    return {
        "format": FORMAT,
        "twinsim": twinsim.__version__,
        "seed": config.seed,
        "config": portable(config),
        "code": {relative(str(file), config): sha256(file) for file in files},
        "versions": {
            "twinsim source": source_hash()[:12],
            "platform": f"{sys.platform} {platform.machine()}",
            "Python": platform.python_version(),
            **{name: metadata.version(name) for name in libraries},
            **r_versions,
        },
    }


def _imported(files: list[Path]) -> list[str]:
    """The distributions that the studies' own Python imports."""
    texts = [read_text(file) for file in files if file.suffix == ".py"]
    names = {name for text in texts for name in re.findall(r"(?m)^\s*(?:import|from) +(\w+)", text)}
    names -= {"twinsim", *LIBRARIES, *sys.stdlib_module_names, *(file.stem for file in files)}
    providers = metadata.packages_distributions() if names else {}
    return [distribution for name in names for distribution in providers.get(name, ())]
