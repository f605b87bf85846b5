"""Names: how R's are spelt in Python, and which ones twinsim's tables use."""

import keyword
import os
import re
import unicodedata
from collections.abc import Container
from difflib import get_close_matches
from functools import cache
from pathlib import Path


@cache
def python_name(r_name: str) -> str:
    """Spell an R name in Python: `n.sim` is `n_sim`, and `lambda` is `lambda_`."""
    # Python's own parser normalizes names in this way.
    name = unicodedata.normalize("NFKC", r_name).replace(".", "_")
    return f"{name}_" if keyword.iskeyword(name) else name


def is_package_folder(package: str, start: Path) -> bool:
    """Return whether an entry of `r_packages` is a path from `start`, and not a package's name."""
    is_path = package.startswith((".", "~")) or "/" in package or "\\" in package
    return is_path or os.path.isfile(start / package / "DESCRIPTION")


def packages_needed_by(folder: Path) -> tuple[str, list[str]]:
    """Return the name of the R package in a folder, and those that its DESCRIPTION asks for."""
    from email.parser import HeaderParser

    text = (folder / "DESCRIPTION").read_text(encoding="utf-8-sig", errors="replace")
    # Without its comments and blank lines, the file has the form of an email's header.
    fields = HeaderParser().parsestr(re.sub(r"(?m)^(#.*|\s*)\n", "", text))
    listed = ",".join(fields.get(key, "") for key in ("Depends", "Imports", "LinkingTo"))
    needs = set(re.findall(r"(?:^|,)\s*([A-Za-z][A-Za-z0-9.]*)", listed)) - {"R"}
    return fields.get("Package", "").strip(), sorted(needs)


def printable(text: str) -> str:
    """Spell each lone surrogate, which no UTF-8 file can hold, as its escape."""
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()


ANY_TEXT = "(any)"


def share_name(outcome: str, text: str) -> str:
    """Name the number that is 1 where an outcome has this text. With `ANY_TEXT`, it is any."""
    return f"{outcome}: {text}"


def difference_name(measure: str) -> str:
    """Name a measure's paired difference from that of the reference method."""
    return f"{measure}_difference"


def total_of_share(name: str, names: Container[str]) -> str:
    """If `name` is one value of a text outcome, return that of `names` which counts all."""
    outcome, is_share, _ = name.partition(": ")
    total = share_name(outcome, ANY_TEXT)
    return total if is_share and total in names else ""


# Python's spelling of R's and broom's names for a method's outputs.
SYNONYMS = {"p_value": "p_value", "std_error": "se", "conf_low": "lower", "conf_high": "upper"}
_NEAR_MISSES = {
    "estimate": "estimate est estim estimator coef coefficient pointestimate",
    "se": "se stderr stderror standarderror sterr bse sem",
    "df": "df dof dfresid dfresidual degreesoffreedom",
    "lower": "lower low lo lwr lb lcl lci cilow cilower cilo lowerci lowerbound conflow confint1",
    "upper": "upper high hi upr ub ucl uci cihigh ciupper upperci upperbound confhigh confint2",
    "p_value": "pvalue p pv pval",
    "reject": "reject rejected rejects rej rejecth0 rejectnull significant signif sig decision",
    "covered": "covered covers cover iscovered inci",
}
_MEANT = {word: output for output, words in _NEAR_MISSES.items() for word in words.split()}


@cache
def output_meant(name: str) -> str:
    """Return the output that a name such as `est`, `P.val` or `se.(Intercept)` just misses.

    Return "" if there is none.
    """
    # R's c() pastes a value's own name onto the one given, after a dot, so each start is tried.
    parts = name.lower().split(".")
    for end in range(len(parts), 0, -1):
        start = _only_letters_and_digits("".join(parts[:end]))
        # A single letter counts only as the whole name: `p` is a p value, but `p.hat` is not.
        if start in _MEANT and (len(start) > 1 or len(parts) == 1):
            return _MEANT[start]
    long_words = [word for word in _MEANT if len(word) > 4]
    misspelt = get_close_matches(_only_letters_and_digits(name.lower()), long_words, 1, 0.87)
    return _MEANT[misspelt[0]] if misspelt else ""


def _only_letters_and_digits(text: str) -> str:
    return re.sub(r"[\W_]", "", text)


STANDARD_FIGURES = (
    "performance",
    "size",
    "boxplot",
    "lollipop",
    "zip",
    "heatmap",
    "nested_loop",
    "agreement",
)
SUMMARY_COLUMNS = (
    *("language", "method", "target", "measure", "value", "mcse", "exact"),
    *("reps", "undefined", "failed", "warned", "note"),
)
CROSSCHECK_COLUMNS = ("check", "subject", "verdict", "compared", "max_rel_diff", "note")
SOLVED_COLUMNS = ("method", "target", "solution", "lower", "upper", "reps", "note")
MESSAGE_COLUMNS = ("language", "method", "problem", "message", "occurrences", "replicate", "replay")
REPLICATE_COLUMNS = (
    *("language", "method", "target", "replicate", "status", "message"),
    *("truth", "squared_error", "components"),
)
# Grid and tuning names become columns beside these, or arguments beside `data` and `rng`.
RESERVED = {
    *(*SUMMARY_COLUMNS, *CROSSCHECK_COLUMNS, *MESSAGE_COLUMNS, *REPLICATE_COLUMNS),
    *("estimate", "data", "rng"),
}


# This does not match the digits in a name, such as x1.
NUMBER = re.compile(r"((?<![\w.])-?(?:\d+(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d+)?)")


def pattern(message: str) -> str:
    """Return a text that is the same for all messages that differ only in their numbers."""
    return NUMBER.sub("#", message)
