"""Whose a file or a running line is: the user's, or a library's."""

import os
from functools import cache
from types import FrameType
from typing import Any

from platformdirs import user_cache_dir

from twinsim.bundled import PACKAGE, ROOT

_OURS = os.path.join(PACKAGE, "")
_NOT_USERS = (
    *("/proc/", "/sys/", "/dev/", "/etc/", "/usr/share/", user_cache_dir("matplotlib")),
    *("/System/Library/", "/Library/Fonts/", "/private/etc/"),  # on macOS
    *(os.path.join(os.path.dirname(os.__file__), ""), _OURS),
)
_BUNDLED_STUDIES = (str(ROOT / "pysrc" / "studies"), str(ROOT / "rsrc"))


def is_users(path: str) -> bool:
    """Whether a file is the user's own, as opposed to a library's or the system's."""
    installed = "/site-packages/" in path or "/dist-packages/" in path
    return os.path.dirname(path) in _BUNDLED_STUDIES or not (
        installed or path.startswith(_NOT_USERS)
    )


@cache
def is_users_code(filename: str) -> bool:
    """For the file name of a code object, which may be such as `<frozen os>` or `<stdin>`."""
    return not filename.startswith("<frozen") and is_users(filename)


def is_users_module(module: Any) -> bool:
    space = getattr(module, "__dict__", {})
    place = space.get("__file__") or next(iter(space.get("__path__") or ()), None)
    return is_users(place) if place else space.get("__name__") == "__main__"


def is_twinsims(filename: str) -> bool:
    """Whether a line of a traceback is twinsim's own, or part of an import that it made."""
    return filename.startswith((_OURS, "<frozen importlib")) and not is_users_code(filename)


def users_frame(frame: FrameType | None) -> FrameType | None:
    """The user's line that a frame runs for. None if it runs for twinsim or a library's import."""
    while frame and not is_users_code(frame.f_code.co_filename):
        code = frame.f_code
        if code.co_name in ("<module>", "_find_and_load") or code.co_filename.startswith(_OURS):
            return None
        frame = frame.f_back
    return frame
