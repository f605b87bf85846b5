"""Names: how R's are spelt in Python, and which ones twinsim's tables use."""

import keyword
import os
import re
import unicodedata
from difflib import get_close_matches
from functools import cache
from pathlib import Path


@cache
def python_name(r_name: str) -> str:
    """`n.sim` is `n_sim` and `lambda` is `lambda_`; NFKC applies, as in Python's own parser."""
    name = unicodedata.normalize("NFKC", r_name).replace(".", "_")
    return f"{name}_" if keyword.iskeyword(name) else name


def is_package_folder(package: str, start: Path) -> bool:
    """Return whether an entry of `r_packages` is a path from `start`, and not a package's name."""
    is_path = package.startswith((".", "~")) or "/" in package or "\\" in package
    return is_path or os.path.isfile(start / package / "DESCRIPTION")


def printable(text: str) -> str:
    """With each lone surrogate, which no UTF-8 file can hold, spelt as its escape."""
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()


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
    """The output that a name such as `est`, `P.val` or `se.(Intercept)` just misses, or ""."""
    parts = name.lower().split(".")
    # R's c() pastes a value's own name onto the one given, after a dot.
    starts = [re.sub(r"[\W_]", "", "".join(parts[:end])) for end in range(len(parts), 0, -1)]
    known = [start for start in starts if start in _MEANT and (len(start) > 1 or len(parts) == 1)]
    close = known or get_close_matches(starts[0], [w for w in _MEANT if len(w) > 4], 1, 0.87)
    return _MEANT[close[0]] if close else ""


STANDARD_FIGURES = (
    "performance",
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


# Not the digits in a name, such as x1.
NUMBER = re.compile(r"((?<![\w.])-?(?:\d+(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d+)?)")


def pattern(message: str) -> str:
    """The same for all messages that differ only in their numbers."""
    return NUMBER.sub("#", message)
