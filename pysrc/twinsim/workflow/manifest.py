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
from twinsim.files import read_code, sha256
from twinsim.results.saving import FORMAT

LIBRARIES = ("numpy", "scipy", "pandas", "pyarrow", "plotnine", "mizani", "matplotlib")


def relative(path: str, config: Config) -> str:
    """Return a path as it would be written in the config."""
    return Path(os.path.relpath(path, config.base)).as_posix()


def portable(config: Config) -> dict[str, Any]:
    """Return the config with relative paths, and without what only says where to compute."""
    values = config.model_dump(include={"seed", "studies"})
    if config.cran:
        is_folder = os.path.isabs(config.cran)
        values["cran"] = relative(config.cran, config) if is_folder else config.cran
    for study in values["studies"].values():
        for key in ("python", "r", "script", "simdesign", "r_folder"):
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
    """Return the manifest, but for the hashes of the results."""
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
    """Name the further distributions that the studies' own Python imports."""
    modules: set[str] = set()
    for file in files:
        if file.suffix == ".py":
            modules.update(re.findall(r"(?m)^\s*(?:import|from) +(\w+)", read_code(file)))
    modules -= {"twinsim", *LIBRARIES, *sys.stdlib_module_names, *(file.stem for file in files)}
    if not modules:
        return []  # The next line is slow.
    providers = metadata.packages_distributions()
    return [distribution for module in modules for distribution in providers.get(module, ())]
