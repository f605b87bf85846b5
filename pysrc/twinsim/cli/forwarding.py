"""The words of `twinsim run`, made ready for Snakemake.

Snakemake keeps only the last of a repeated option, and reads a config as YAML 1.1 before we do.
"""

import argparse
import hashlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from snakemake.cli import get_argument_parser, parse_config
from snakemake.common.configfile import load_configfile

from twinsim.cli.parsing import refuse_repeats
from twinsim.config.reading import parse
from twinsim.errors import InputError
from twinsim.files import write_text


def merged(arguments: list[str]) -> tuple[list[Path], list[str]]:
    """The config files, and the other arguments with each option once and under its full name."""
    known = [action for action in get_argument_parser()._actions if action.option_strings]
    parser = argparse.ArgumentParser("twinsim run", usage=argparse.SUPPRESS, add_help=False)
    parser.add_argument("targets", nargs="*")
    for action in known:
        kind: Any = {"action": "append", "nargs": action.nargs}
        if action.nargs == 0:
            kind = {"action": "append_const", "const": []}
        parser.add_argument(*action.option_strings, dest=action.option_strings[0], **kind)
    end = arguments.index("--") if "--" in arguments else len(arguments)
    given = vars(parser.parse_intermixed_args(arguments[:end]))

    targets = given.pop("targets") + arguments[end + 1 :]
    files = [target for target in targets if _is_config(target)]
    files += [file for use in given.pop("--configfile") or () for file in use]
    words = [target for target in targets if not _is_config(target)]
    for action in known:
        if uses := given.get(action.option_strings[0]):
            words += _once(action, uses)
    return list(map(Path, files)), words


def _is_config(target: str) -> bool:
    return target.lower().endswith((".yaml", ".yml", ".json")) and not target.startswith("results/")


def _once(action: argparse.Action, uses: list[Any]) -> list[str]:
    name = action.option_strings[0]
    if action.nargs in ("*", "+", 0):
        values = [value for use in uses for value in use]
        refuse_repeats(name, _config_keys(values) if name == "--config" else values)
        return [name, *values]
    if len(uses) > 1 and not isinstance(action, argparse._AppendAction):
        raise InputError(f"`{'/'.join(action.option_strings)}` is given more than once. Keep one.")
    words = []
    for use in uses:
        if isinstance(use, str):
            words += [f"{name}={use}"] if use.startswith("-") else [name, use]
        else:
            words += [name, *(use or ())]
    return words


def _config_keys(settings: list[str]) -> list[str]:
    """Each key that is set, as `studies.s.reps=`. Snakemake merges different ones at any depth."""
    keys: list[str] = []
    for setting in settings:
        try:
            keys += _leaves(parse_config([setting]))
        except (ValueError, AssertionError):
            raise InputError(f"`--config {setting}`: write a key and a value, as seed=2.") from None
    return keys


def _leaves(values: dict[str, Any], start: str = "") -> Iterator[str]:
    for key, value in values.items():
        yield from (
            _leaves(value, f"{start}{key}.") if isinstance(value, dict) else [f"{start}{key}="]
        )


def readable(config: Path) -> str:
    """The config's path or, if Snakemake would trip on it, that of a file which points to it."""
    parse(config)  # A slip in the file gets our message, and not Snakemake's traceback.
    try:
        json.dumps(load_configfile(config), sort_keys=True)
    except Exception:  # PyYAML lets any error of Python's out, as for the date 2024-13-01.
        text = json.dumps({"configfile": str(config.absolute())})
        name = hashlib.sha256(text.encode()).hexdigest()[:12]
        config = Path(".snakemake", "twinsim", f"config-{name}.json")
        write_text(config, text)
    return str(config.absolute())
