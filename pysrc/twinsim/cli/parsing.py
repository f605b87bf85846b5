"""How every command reads its words: each one is used or refused, and none is dropped."""

import os
import re
from typing import Any

from typer.core import TyperCommand

from twinsim.errors import InputError


class Command(TyperCommand):
    """Left to itself, the parser keeps only the last value of a repeated option."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        if self.context_settings.get("ignore_unknown_options"):
            super().parse_args(ctx, list(args))
            ctx.args = args  # These are passed on whole, and the parser would drop a `--`.
            return args
        args = self._spread(args)
        values, _, given = self.make_parser(ctx).parse_args(list(args))
        for option in self._options().values():
            if given.count(option) > 1 and not option.multiple:
                raise InputError(f"`{option.opts[0]}` is given more than once. Keep one.")
            if option.multiple and option.metavar == "NAME=VALUE":
                refuse_repeats(option.opts[0], values.get(option.name) or [])
        return super().parse_args(ctx, args)

    def _options(self) -> dict[str, Any]:
        """Those that take a value, under each of their names."""
        options = [p for p in self.params if not getattr(p, "is_flag", True)]
        return {name: option for option in options for name in option.opts}

    def _spread(self, args: list[str]) -> list[str]:
        """`--by n rho` as `--by n --by=rho`, for each option whose help ends in `...`."""
        if any(param.nargs < 0 for param in self.params):
            return args  # The command takes further words as arguments of its own.
        options, owners = self._options(), {}
        needed, owner = sum(p.required for p in self.params if p.opts[0] not in options), ""
        words = enumerate(args)
        for at, word in words:
            name = word.partition("=")[0]
            if name in options:
                owner = name if (options[name].metavar or "").endswith("...") else ""
                if word == name:
                    next(words, None)
            elif re.match(r"-[^\d.]", word):
                owner = ""
            elif owner:
                owners[at] = owner
            else:
                needed -= 1
        # In `--by n rho runs.csv`, the table is not one more column.
        for at in sorted(owners, key=lambda at: not os.path.isfile(args[at]))[: max(needed, 0)]:
            del owners[at]
        return [f"{owners[at]}={word}" if at in owners else word for at, word in enumerate(args)]


def refuse_repeats(option: str, settings: list[str]) -> None:
    """Stop at `n=1 n=2`, of which only the last would count."""
    names = [setting.partition("=")[0] for setting in settings if "=" in setting]
    for name in names:
        if names.count(name) > 1:
            raise InputError(f"`{option}` sets `{name}` more than once. Keep one.")
