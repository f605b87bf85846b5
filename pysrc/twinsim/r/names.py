"""How R's names are spelt in Python."""

import keyword
import unicodedata


def python_name(r_name: str) -> str:
    """`n.sim` is `n_sim` and `lambda` is `lambda_`; NFKC applies, as in Python's own parser."""
    name = unicodedata.normalize("NFKC", r_name).replace(".", "_")
    return f"{name}_" if keyword.iskeyword(name) else name
