"""How `twinsim check` reads its words, of which none, one or two name the sides."""

import os
import re
from collections import deque

from twinsim.cli.parsing import Command, takes_several


class CheckCommand(Command):
    def repeat_options(self, args: list[str]) -> list[str]:
        """Rewrite `--only a b` as `--only a --only=b`, and any loose `n=20` as `--args=n=20`."""
        options = self.options_with_values()
        rewritten: list[str] = []
        open_option = ""  # the latest option, if it can take further values
        sides = 0
        words = deque(args)
        while words:
            word = words.popleft()
            name = word.partition("=")[0]
            if word == "--":
                return [*rewritten, word, *words]
            if word in ("--up-to-sign", "--up-to-labels") and not (words and _is_name(words[0])):
                rewritten.append(f"{word}=result")
            elif name in options:
                open_option = name if takes_several(options[name]) else ""
                rewritten.append(word)
                if word == name and words:
                    rewritten.append(words.popleft())  # This is its first value.
            elif word.startswith("-"):
                open_option = ""
                rewritten.append(word)
            elif "=" in word and not _is_side(word):
                option = "--rename" if open_option == "--rename" else "--args"
                rewritten.append(f"{option}={word}")
            elif open_option and (sides >= 2 or not _is_side(word)):
                rewritten.append(f"{open_option}={word}")
            else:
                sides += 1
                rewritten.append(word)
        return rewritten


def _is_name(word: str) -> bool:
    return not (word.startswith("-") or _is_side(word))


def _is_side(word: str) -> bool:
    """Return whether a word looks like a file, `package::function` or `module.name:function`."""
    if "=" in word:
        return os.path.exists(word)
    return bool(re.search(r"\.(R|r|py|json|ya?ml)($|:)|::|^\w+(\.\w+)+:\w+$", word))
