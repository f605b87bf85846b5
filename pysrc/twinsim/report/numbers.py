"""Numbers with only the digits that their standard error supports."""

import math

_MOST_DIGITS = 14  # An error below the last of these is rounding noise, not Monte Carlo error.


def rounded(value: float, mcse: float) -> tuple[str, str]:
    """Return a value and its error, to the error's first digit, or its second if the first is 1.

    Where there is no error, its text is "" and the value has three digits.
    """
    value, mcse = float(value), float(mcse)  # NumPy's own numbers round 0.8505 another way.
    if not math.isfinite(value):
        return plain(value), ""
    if not math.isfinite(mcse):
        return plain(value, 3), ""
    if mcse <= abs(value) * 10.0**-_MOST_DIGITS:
        return plain(value), "0"
    # A place is a power of ten: that of the 3 in 0.03 is -2.
    error_digits, error_place = f"{mcse:.1e}".split("e")
    last_place = int(error_place) - 1 if error_digits.startswith("1") else int(error_place)
    larger = max(abs(round(value, -last_place)), mcse)
    first_place = int(f"{larger:e}".split("e")[1])
    has_many_zeros = first_place < -5 or (first_place > 5 and last_place > 0)
    exponent = first_place if has_many_zeros else 0
    return _to_place(value, last_place, exponent), _to_place(mcse, last_place, exponent)


def beside(exact: float, mcse: float) -> str:
    """Return an exact value, to the digits of the simulated one that it is shown beside."""
    if 0 < mcse < abs(exact):
        return rounded(exact, mcse)[0]
    return plain(exact, 6 if mcse == 0 else 3)


def plain(value: float, digits: int = 6) -> str:
    """Return a number that has no error, to so many significant digits, or "" for NaN."""
    if math.isnan(value):
        return ""
    value = float(f"{value:.{digits}g}")
    # Six digits or more keep 1200 from becoming 1.2e3.
    mantissa, _, exponent = f"{value:z.{max(digits, 6)}g}".partition("e")
    text = f"{mantissa}e{int(exponent)}" if exponent else mantissa
    return _with_minus_sign(text).replace("inf", "∞")


def with_error(value: float, mcse: float) -> str:
    """Return text such as "0.948 (0.002)", for a sentence."""
    text, error = rounded(value, mcse)
    return f"{text}\N{NO-BREAK SPACE}({error or 'no standard error'})"


def percent(share: float) -> str:
    """Return a share to two digits, but never as 0% or 100% if it is neither."""
    text = plain(100 * share, 2)
    return "over 99%" if text == "100" and share < 1 else f"{text}%"


def _to_place(number: float, last_place: int, exponent: int) -> str:
    decimals = exponent - last_place
    text = f"{round(number / 10.0**exponent, decimals):z.{max(decimals, 0)}f}"
    return _with_minus_sign(f"{text}e{exponent}" if exponent else text)


def _with_minus_sign(text: str) -> str:
    return text.replace("-", "−")
