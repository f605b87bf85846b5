"""A first config for an existing R script, which is read and not run."""

import json
import os
import re
from pathlib import Path

from twinsim.config.r_outline import Outline, outline_of
from twinsim.config.scripts import has_functions
from twinsim.config.simdesign import is_script
from twinsim.errors import InputError


def config_for(script: Path, folder: Path) -> str:
    """Return the text of a config in `folder`, with comments on what is left to fill in."""
    outline = outline_of(script)
    name = re.sub(r"\W+", "_", script.stem)[:100].strip("_") or "study"
    path = _as_yaml(Path(os.path.relpath(script, folder)).as_posix())
    lines = ["studies:", f"  {_as_yaml(name)}:"]
    if is_script(script):
        own = [
            f"simdesign: {path}",
            '# split: "{measure}.{method}"   # for names such as bias.mean',
        ]
    elif outline.functions or not outline.is_complete:
        own = [f"script: {path}", *_keys_for_functions(outline)]
    else:
        raise InputError(f"{has_functions(outline, script.name)}.")
    if outline.packages:
        own.append(f"# These packages are installed for you: {', '.join(outline.packages)}")
    return "\n".join(lines + [f"    {line}" for line in own]) + "\n"


def _keys_for_functions(outline: Outline) -> list[str]:
    lines = [
        "# r_folder: .        # R's working folder, if it is not the script's own",
        "reps: 100",
        "# grid: {n: [50, 200]}   # for arguments or globals; each combination is a scenario",
        "# params: {}             # values that are the same in all scenarios",
        "# truth: 0               # a number, or the name of one of those values",
        "",
        "# If one function only draws the data, name it here:",
        "# draw: NAME",
        "",
        "# Remove the # before each function that gives one replicate's results. Under `args`, say",
        "# what supplies an argument: data, replicate, a number, or a name in grid or the script.",
        "# Add `by: COLUMN` for a frame with a row per method, and `outputs: {estimate: NAME}`.",
        "methods:",
    ]
    for name, arguments in outline.functions.items():
        needed = [argument for argument, has_default in arguments.items() if not has_default]
        optional = [argument for argument in arguments if argument not in needed]
        args = ", ".join(f"{_as_yaml(argument)}: {_as_yaml(argument)}" for argument in needed)
        remark = f"   # with defaults: {', '.join(optional)}" if optional else ""
        lines.append(f"  # {_as_yaml(name)}: {{args: {{{args}}}}}{remark}")
    return lines


def _as_yaml(text: str) -> str:
    is_plain = re.fullmatch(r"[A-Za-z][\w./]*", text) and text.lower() not in (
        "true",
        "false",
        "null",
    )
    return text if is_plain else json.dumps(text, ensure_ascii=False)
