"""Which of Python's names is which of R's.

The labels of rows are data, so only spellings that mean the same are taken as equal. The names of
fields are identifiers, whose case and punctuation follow each language's habits.
"""

import re
from collections.abc import Callable, Mapping, Sequence

from twinsim.names import python_name

INTERCEPT = "(Intercept)"

Spelling = Callable[[str], object]


def matched(
    r: Sequence[str], python: Sequence[str], rename: Mapping[str, str], fields: bool = False
) -> list[int | None]:
    """For each of R's names, the place of its counterpart, if there is one."""
    if tuple(r) == tuple(python) and not rename:
        return list(range(len(r)))
    places: list[int | None] = [None] * len(r)
    same: list[Spelling] = [str, python_name, as_term, _as_number, *([folded] if fields else [])]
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
    """A coefficient's name from statsmodels or formulaic, as R would spell it."""
    if name in ("Intercept", "intercept", "const", "X.Intercept.", "_Intercept_"):
        return INTERCEPT
    name = re.sub(r"\b(?:C|factor|as\.factor)\(([^(),]*)\)", r"\1", name)
    name = re.sub(r"(?<=[\w)])\[(?:T\.)?([^\]]*)\]", r"\1", name).replace("np.", "")
    if "(" in name[1:]:
        name = name.replace("**", "^").replace(" ", "")
    return re.sub(r"True\b", "TRUE", name)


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
