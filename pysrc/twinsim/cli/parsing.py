"""How every command reads its words: each one is used or refused, and none is dropped."""

import os
import re
from typing import Any

from typer.core import TyperCommand

from twinsim.errors import InputError


class Command(TyperCommand):
    """Refuses a repeated option, of which Typer's parser would keep only the last value."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        if self.context_settings.get("ignore_unknown_options"):
            super().parse_args(ctx, list(args))
            ctx.args = args  # These are passed on whole, and the parser would drop a `--`.
            return args
        args = self.repeat_options(args)
        values, _, in_order = self.make_parser(ctx).parse_args(list(args))
        for option in self.options_with_values().values():
            if in_order.count(option) > 1 and not option.multiple:
                raise InputError(f"`{option.opts[0]}` is given more than once. Keep one.")
            if option.multiple and option.metavar == "NAME=VALUE":
                refuse_repeats(option.opts[0], values.get(option.name) or [])
        return super().parse_args(ctx, args)

    def options_with_values(self) -> dict[str, Any]:
        """Return the options that take a value, under each of their names."""
        options = [param for param in self.params if not getattr(param, "is_flag", True)]
        return {name: option for option in options for name in option.opts}

    def repeat_options(self, args: list[str]) -> list[str]:
        """Rewrite `--by n rho` as `--by n --by=rho`, since the parser takes one value per use."""
        if any(param.nargs < 0 for param in self.params):
            return args  # The command takes further words as arguments of its own.
        options = self.options_with_values()
        option_at: dict[int, str] = {}  # for the position of each further value
        open_option = ""  # the latest option, if it can take further values
        missing_arguments = sum(
            param.required for param in self.params if param.opts[0] not in options
        )
        words = enumerate(args)
        for position, word in words:
            name = word.partition("=")[0]
            if name in options:
                open_option = name if takes_several(options[name]) else ""
                if word == name:
                    next(words, None)  # This is its first value.
            elif re.match(r"-[^\d.]", word):  # It is a flag, and not a negative number.
                open_option = ""
            elif open_option:
                option_at[position] = open_option
            else:
                missing_arguments -= 1
        # In `--by n rho runs.csv`, the table is not one more column.
        files_first = sorted(option_at, key=lambda position: not os.path.isfile(args[position]))
        for position in files_first[: max(missing_arguments, 0)]:
            del option_at[position]
        return [
            f"{option_at[position]}={word}" if position in option_at else word
            for position, word in enumerate(args)
        ]


def takes_several(option: Any) -> bool:
    """Return whether an option's help shows that several values may follow it."""
    return (option.metavar or "").endswith("...")


def refuse_repeats(option: str, settings: list[str]) -> None:
    """Stop at `n=1 n=2`, of which only the last would count."""
    names = [setting.partition("=")[0] for setting in settings if "=" in setting]
    for name in names:
        if names.count(name) > 1:
            raise InputError(f"`{option}` sets `{name}` more than once. Keep one.")
