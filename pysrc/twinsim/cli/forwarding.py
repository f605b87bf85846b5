"""The words of `twinsim run`, made ready for Snakemake.

Snakemake keeps only the last of a repeated option, and reads a config as YAML 1.1 before we do.
"""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from twinsim.cli.parsing import refuse_repeats
from twinsim.errors import InputError
from twinsim.files import digest, write_text
from twinsim.workflow.snakemake import adapter
from twinsim.yaml_files import parse


def merged(arguments: list[str]) -> tuple[list[Path], list[str]]:
    """Return the config files, and the other words with each option once, under its full name."""
    options = adapter.command_line_options()
    end = arguments.index("--") if "--" in arguments else len(arguments)
    given = vars(_collecting_parser(options).parse_intermixed_args(arguments[:end]))

    targets = given.pop("targets") + arguments[end + 1 :]
    files = [target for target in targets if _is_config(target)]
    for use in given.pop("--configfile") or ():
        files += use
    words = [target for target in targets if not _is_config(target)]
    for option in options:
        if uses := given.get(option.option_strings[0]):
            words += _merge_uses(option, uses)
    return [Path(file) for file in files], words


def _collecting_parser(options: list[argparse.Action]) -> argparse.ArgumentParser:
    """Make a parser of Snakemake's options that keeps the values of every use of each."""
    parser = argparse.ArgumentParser("twinsim run", usage=argparse.SUPPRESS, add_help=False)
    parser.add_argument("targets", nargs="*")
    for option in options:
        names = option.option_strings
        if option.nargs == 0:
            parser.add_argument(*names, dest=names[0], action="append_const", const=[])
        else:
            count: Any = option.nargs
            parser.add_argument(*names, dest=names[0], action="append", nargs=count)
    return parser


def _is_config(target: str) -> bool:
    return target.lower().endswith((".yaml", ".yml", ".json")) and not target.startswith("results/")


def _merge_uses(option: argparse.Action, uses: list[Any]) -> list[str]:
    """Return the words from which Snakemake loses none of an option's values."""
    name = option.option_strings[0]
    if option.nargs in ("*", "+", 0):
        values = [value for use in uses for value in use]
        refuse_repeats(name, _config_keys(values) if name == "--config" else values)
        return [name, *values]
    if len(uses) > 1 and not adapter.is_repeatable(option):
        raise InputError(f"`{'/'.join(option.option_strings)}` is given more than once. Keep one.")
    words = []
    for use in uses:
        if not isinstance(use, str):  # It has several values, or an optional one was left out.
            words += [name, *(use or ())]
        elif use.startswith("-"):
            words.append(f"{name}={use}")
        else:
            words += [name, use]
    return words


def _config_keys(settings: list[str]) -> list[str]:
    """List each key that is set, as `studies.s.reps=`. Snakemake merges the rest at any depth."""
    keys: list[str] = []
    for setting in settings:
        try:
            keys += _leaf_keys(adapter.parse_config_setting(setting))
        except (ValueError, AssertionError):
            raise InputError(f"`--config {setting}`: write a key and a value, as seed=2.") from None
    return keys


def _leaf_keys(values: dict[str, Any], prefix: str = "") -> Iterator[str]:
    for key, value in values.items():
        if isinstance(value, dict):
            yield from _leaf_keys(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}="


def readable(config: Path) -> str:
    """Return a config's path or, if Snakemake would trip on it, that of a file pointing to it."""
    parse(config)  # A slip in the file gets our message, and not Snakemake's traceback.
    load = adapter.config_file_loader()
    try:
        json.dumps(load(config), sort_keys=True)
    except Exception:  # PyYAML lets any error of Python's out, as for the date 2024-13-01.
        pointer = json.dumps({"configfile": str(config.absolute())})
        config = Path(".snakemake", "twinsim", f"config-{digest(pointer)}.json")
        write_text(config, pointer)
    return str(config.absolute())
