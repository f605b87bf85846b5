"""Numbers with only the digits that their standard error supports."""

import math

_MOST_DIGITS = 14  # an error below this is rounding noise, not Monte Carlo error


def rounded(value: float, mcse: float) -> tuple[str, str]:
    """A value and its error, to the error's first digit, or its second if the first is 1.

    The error is "" where there is none, and the value then has three digits.
    """
    value, mcse = float(value), float(mcse)  # NumPy's own numbers round 0.8505 another way
    if not math.isfinite(value):
        return plain(value), ""
    if not math.isfinite(mcse):
        return plain(value, 3), ""
    if mcse <= abs(value) * 10.0**-_MOST_DIGITS:
        return plain(value), "0"
    digits, exponent = f"{mcse:.1e}".split("e")
    place = int(exponent) - digits.startswith("1")
    size = int(f"{max(abs(round(value, -place)), mcse):e}".split("e")[1])
    power = size if size < -5 or (size > 5 and place > 0) else 0
    return _fixed(value, place, power), _fixed(mcse, place, power)


def beside(exact: float, mcse: float) -> str:
    """An exact value, to the digits of the simulated one that it is shown beside."""
    if not (exact and 0 < mcse < abs(exact)):
        return plain(exact, 6 if mcse == 0 else 3)
    return rounded(exact, mcse)[0]


def _fixed(number: float, place: int, power: int) -> str:
    text = f"{round(number / 10.0**power, power - place) + 0.0:.{max(power - place, 0)}f}"
    return _typeset(f"{text}e{power}" if power else text)


def plain(value: float, digits: int = 6) -> str:
    """A number that has no error, or "" for NaN."""
    if math.isnan(value):
        return ""
    text = f"{float(f'{value:.{digits}g}') + 0.0:.{max(digits, 6)}g}"
    mantissa, _, power = text.partition("e")
    return _typeset(f"{mantissa}e{int(power)}" if power else text).replace("inf", "∞")


def with_error(value: float, mcse: float) -> str:
    """Such as "0.948 (0.002)", for a sentence."""
    text, error = rounded(value, mcse)
    return f"{text} ({error or 'no standard error'})".replace(" (", "\N{NO-BREAK SPACE}(")


def percent(share: float) -> str:
    """To two digits, but never 0% or 100% for a share that is neither."""
    text = plain(100 * share, 2)
    return f"{'over 99' if text == '100' and share < 1 else text}%"


def _typeset(text: str) -> str:
    return text.replace("-", "−")
