"""The folder that `twinsim new` writes."""

import json
import re
from importlib.resources import files
from pathlib import Path

from jinja2 import Template

from twinsim.errors import InputError


def write_starter(folder: Path, r_only: bool) -> list[str]:
    """Write a study that runs as it is, and return the files' names. Nothing is overwritten."""
    names = ["config.yaml", "study.R"] if r_only else ["config.yaml", "study.py", "study.R"]
    for path in (folder / name for name in names):
        if path.exists() or path.is_symlink():
            raise InputError(f"{path} exists already. Choose another name, or move it away.")
    # The name becomes a folder in results/.
    study = re.sub(r"\W+", "_", folder.resolve().name)[:100].strip("_") or "study"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name in names:
            source = files(__name__).joinpath(f"{name}.jinja").read_text(encoding="utf-8")
            template = Template(source, trim_blocks=True, keep_trailing_newline=True)
            with (folder / name).open("x", encoding="utf-8") as file:
                file.write(
                    template.render(name=json.dumps(study, ensure_ascii=False), r_only=r_only)
                )
    except OSError as error:
        raise InputError(f"{error.filename}: {error.strerror}. Choose another name.") from None
    return names


def write_config(script: Path, folder: Path) -> Path:
    """Write a first config for a script, and return its path. Nothing is overwritten."""
    from twinsim.cli.starter.from_script import config_for

    path = folder / "config.yaml"
    text = config_for(script, folder)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise InputError(f"{error.filename}: {error.strerror}. Name another folder.") from None
    return path
