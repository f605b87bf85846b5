"""Which of Python's names is which of R's.

The labels of rows are data, so only spellings that mean the same are taken as equal. The names of
fields are identifiers, whose case and punctuation follow each language's habits.
"""

import re
from collections.abc import Callable, Mapping, Sequence

from twinsim.names import python_name

INTERCEPT = "(Intercept)"

_FACTOR = re.compile(r"\b(?:C|factor|as\.factor|relevel)\(([^(),]*)(?:,(?:[^()]|\([^()]*\))*)?\)")
_HEADINGS = {
    **{"Coef.": "Estimate", "Std.Err.": "Std. Error", "t": "t value", "z": "z value"},
    **{"P>|t|": "Pr(>|t|)", "P>|z|": "Pr(>|z|)", "F": "F value", "PR(>F)": "Pr(>F)"},
    **{"df_resid": "Res.Df", "ssr": "RSS", "df_diff": "Df", "ss_diff": "Sum of Sq"},
}

Spelling = Callable[[str], object]


def matched(
    r: Sequence[str], python: Sequence[str], rename: Mapping[str, str], fields: bool = False
) -> list[int | None]:
    """For each of R's names, the place of its counterpart, if there is one."""
    if tuple(r) == tuple(python) and not rename:
        return list(range(len(r)))
    places: list[int | None] = [None] * len(r)
    same: list[Spelling] = [str, python_name, as_term, _as_number]
    same += [folded, _as_heading] if fields else []
    wanted = {python_name(name): other for name, other in rename.items()}
    renamed: tuple[Spelling, Spelling] = (lambda name: wanted.get(python_name(name)), str)
    for of_r, of_python in (renamed, *((spelling, spelling) for spelling in same)):
        taken = set(places)
        free = {of_python(x): at for at, x in reversed(list(enumerate(python))) if at not in taken}
        for at, name in enumerate(r):
            if places[at] is None:
                places[at] = free.pop(of_r(name), None)
        if None not in places:
            break
    return places


def as_term(name: str) -> str:
    """A model's term in one spelling, so `factor(cyl)6` and `C(cyl)[T.6.0]` are both `cyl6`."""
    if name in ("Intercept", "intercept", "const", "X.Intercept.", "_Intercept_"):
        return INTERCEPT
    if name.strip() in ("Residual", "Residuals"):
        return "Residuals"
    # The two languages order the parts of an interaction in their own ways.
    parts = re.split(r":(?![^(\[]*[)\]])", name.rstrip())
    is_interaction = all(re.match(r"[^\W\d]|`", part) for part in parts)
    terms = [_as_simple_term(part) for part in parts]
    return ":".join(sorted(terms) if is_interaction else terms)


def _as_simple_term(name: str) -> str:
    name = re.sub(r"""\bQ\(["']([^"']*)["']\)|`([^`]*)`""", r"\1\2", name)
    for _ in range(2):  # as in relevel(factor(g), ref = "b")
        name = _FACTOR.sub(r"\1", name)
    name = re.sub(r"(?<=[\w)])\[(?:T\.)?(.*?)(?:(?<=\d)\.0)?\]$", r"\1", name)
    name = re.sub(r"\b(np|numpy)\.", "", name)
    if "(" in name[1:]:
        name = name.replace("**", "^").replace(" ", "")
    name = re.sub(r"(?<=[^\W\d])\.(?=[^\W\d])", "_", name)
    return re.sub(r"(True|False)$", lambda found: found[0].upper(), name)


def are_terms(r: Sequence[str], python: Sequence[str]) -> bool:
    """Return whether labels are those of a model's terms, whose order means nothing."""
    return INTERCEPT in r or any(re.search(r"\bC\(|\[T\.|^\w+\[.+\]$", name) for name in python)


def _as_heading(name: str) -> str:
    """Return R's heading for a column of statsmodels' tables of coefficients and of variance."""
    return _HEADINGS.get(name, name)


def _as_number(name: str) -> object:
    """`25%` is 0.25, and `1e+05` is 100000."""
    try:
        number = float(name.removesuffix("%")) / (100 if name.endswith("%") else 1)
    except ValueError:
        return name
    return float(f"{number:.13g}") if number == number else name


def folded(name: str) -> str:
    """`Std. Error` is `std_error`, and `p.value` is `pvalue`."""
    is_identifier = re.fullmatch(r"[^\W\d][\w. -]+", name)
    return re.sub(r"(?<!\d)[._ -]+", "", name).lower() if is_identifier else name


def count_from_zero(r: Sequence[str], python: Sequence[str]) -> bool:
    """Whether both are the numbers of the same rows, which R counts from 1."""
    return list(r) == [str(int(number) + 1) for number in python]


def are_numbers(labels: Sequence[str]) -> bool:
    return all(isinstance(_as_number(label), float) or label == "NA" for label in labels)
