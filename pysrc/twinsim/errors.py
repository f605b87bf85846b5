"""The errors that users see as one message, with no traceback of ours."""

import sys
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches

from twinsim.owners import is_twinsims


class TwinsimError(Exception):
    """Something outside the user's input went wrong, such as an R that cannot be installed."""

    exit_status = 1


class InputError(TwinsimError, ValueError):
    """Bad usage or input. The message names the file, the key or line, and the mend."""

    exit_status = 2


class CodeError(TwinsimError):
    """The user's Python or R failed. The message holds their traceback or R's calls."""

    exit_status = 2


class FailureWarning(UserWarning):
    """Stands for an error in some replicates of a block, which must not stop the others."""


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """Return a sentence that offers the closest valid name, or "" if none is close."""
    names = {choice.lower(): choice for choice in choices}
    close = get_close_matches(word.lower(), names, n=1)
    return f"Did you mean `{names[close[0]]}`?" if close else ""


def nearest(word: str, choices: Iterable[str]) -> str:
    """Return a sentence that offers the closest valid name, or else all of them."""
    names = list({choice.lower(): choice for choice in choices}.values())
    if not names:
        return ""
    return did_you_mean(word, names) or f"Choose from: {', '.join(names)}."


def their_traceback(error: BaseException) -> str:
    """Format the traceback of an error in a user's code, without twinsim's own frames."""
    report = traceback.TracebackException.from_exception(error)
    report.stack[:] = [frame for frame in report.stack if not is_twinsims(frame.filename)]
    return "".join(report.format()).rstrip()


@contextmanager
def blamed_on(what: str) -> Iterator[None]:
    """Run a user's code; if it fails, say `what` failed and show their traceback."""
    try:
        yield
    except TwinsimError:
        raise
    except (Exception, SystemExit) as error:
        raise CodeError(f"{what} failed:\n{their_traceback(error)}") from error


@contextmanager
def as_exit_status() -> Iterator[None]:
    """Print a foreseen error in the block as one message, and exit with its status."""
    try:
        yield
    except BrokenPipeError:
        raise
    except (TwinsimError, OSError) as error:
        print(f"twinsim: {error}", file=sys.stderr)
        sys.exit(exit_status_of(error))


def exit_status_of(error: TwinsimError | OSError) -> int:
    return error.exit_status if isinstance(error, TwinsimError) else 1
