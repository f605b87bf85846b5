"""Whose a file or a running line is: the user's, or a library's."""

import os
import sys
from functools import cache
from types import FrameType, FunctionType, ModuleType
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
    """Tell whether a file or folder is the user's own, and not a library's or the system's."""
    installed = "/site-packages/" in path or "/dist-packages/" in path
    if os.path.dirname(path) in _BUNDLED_STUDIES:
        return True
    return not installed and not (path + os.sep).startswith(_NOT_USERS)


@cache
def is_users_code(filename: str) -> bool:
    """Tell the same of a code object's file name, which may be `<frozen os>` or `<stdin>`."""
    return not filename.startswith("<frozen") and is_users(filename)


def is_users_module(module: Any) -> bool:
    space = getattr(module, "__dict__", {})
    place = space.get("__file__") or next(iter(space.get("__path__") or ()), None)
    return is_users(place) if place else space.get("__name__") == "__main__"


def is_users_definition(value: FunctionType | type | ModuleType) -> bool:
    """Tell whether a function, a class or a module was written by the user."""
    if isinstance(value, FunctionType):
        return is_users_code(value.__code__.co_filename)
    if isinstance(value, type):
        return is_users_module(sys.modules.get(value.__module__))
    return is_users_module(value)


def is_twinsims(filename: str) -> bool:
    """Tell whether a line of a traceback is twinsim's own, or part of an import that it made."""
    return filename.startswith((_OURS, "<frozen importlib")) and not is_users_code(filename)


def users_frame(frame: FrameType | None) -> FrameType | None:
    """Return the user's line that a frame runs for, or None if it is for twinsim or an import."""
    while frame and not is_users_code(frame.f_code.co_filename):
        code = frame.f_code
        if code.co_name in ("<module>", "_find_and_load") or code.co_filename.startswith(_OURS):
            return None
        frame = frame.f_back
    return frame
