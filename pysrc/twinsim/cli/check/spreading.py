"""How `twinsim check` reads its words, of which none, one or two name the sides."""

import os
import re

from twinsim.cli.parsing import Command


class CheckCommand(Command):
    def _spread(self, args: list[str]) -> list[str]:
        """`--only a b` as `--only a --only=b`, and any loose `n=20` as `--args=n=20`."""
        options, spread, owner, sides = self._options(), list[str](), "", 0
        words = list(reversed(args))
        while words:
            name = (word := words.pop()).partition("=")[0]
            if word == "--":
                return [*spread, word, *reversed(words)]
            if word == "--up-to-sign" and not (words and _is_name(words[-1])):
                spread.append(f"{word}=result")
            elif name in options:
                owner = name if (options[name].metavar or "").endswith("...") else ""
                spread += [word, words.pop()] if word == name and words else [word]
            elif word.startswith("-"):
                owner = ""
                spread.append(word)
            elif "=" in word and not _is_side(word):
                spread.append(f"{'--rename' if owner == '--rename' else '--args'}={word}")
            elif owner and (sides >= 2 or not _is_side(word)):
                spread.append(f"{owner}={word}")
            else:
                sides += 1
                spread.append(word)
        return spread


def _is_name(word: str) -> bool:
    return not (word.startswith("-") or _is_side(word))


def _is_side(word: str) -> bool:
    if "=" in word:
        return os.path.exists(word)
    return bool(re.search(r"\.(R|r|py|json|ya?ml)($|:)|::|^\w+(\.\w+)+:\w+$", word))
