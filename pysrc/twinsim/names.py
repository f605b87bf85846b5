"""Names: how R's are spelt in Python, and which ones twinsim's tables use."""

import keyword
import unicodedata
from functools import cache


@cache
def python_name(r_name: str) -> str:
    """`n.sim` is `n_sim` and `lambda` is `lambda_`; NFKC applies, as in Python's own parser."""
    name = unicodedata.normalize("NFKC", r_name).replace(".", "_")
    return f"{name}_" if keyword.iskeyword(name) else name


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
