"""Starting the R worker, exchanging bytes with it, and making sure that it ends."""

import math
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import weakref
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import IO

from twinsim.bundled import ROOT
from twinsim.processes import ONE_THREAD, describe_ending
from twinsim.r.environment import RSpec, ensure, with_further_packages

_WORKER = Path(__file__).with_name("worker.py")
_BRIDGE = ROOT / "rsrc" / "bridge"
_POLL_INTERVAL = 0.05  # seconds
# These variables would lead the pinned R to another R's files. One like R_SQUARED is the study's.
_OF_ANOTHER_R = re.compile(
    r"R_(HOME|ARCH|DEFAULT_PACKAGES|\w*LIBRARY_PATH|(LIBS|PROFILE|ENVIRON|MAKEVARS)\w*)|RPY2_\w+"
)


class RProcess:
    """One R process. An exchange raises EOFError if R has ended, TimeoutError if it is late."""

    def __init__(self, spec: RSpec) -> None:
        python = ensure(spec)
        pinned = spec.python is None
        variables = with_further_packages(spec, _variables(python, pinned))
        # R refuses a temporary folder with a space in its path.
        scratch = tempfile.mkdtemp(
            prefix="twinsim-r-", dir="/tmp" if " " in tempfile.gettempdir() else None
        )
        self._log = tempfile.TemporaryFile("a+b", buffering=0)  # noqa: SIM115
        self._passed_on = 0  # the bytes of the log that `newly_printed` has returned
        self._socket, theirs = socket.socketpair()
        with theirs:
            arguments = [
                theirs.fileno(),
                os.getpid(),
                scratch,
                _BRIDGE,
                "pinned" if pinned else "own",
            ]
            self._process = subprocess.Popen(
                [python, "-I", _WORKER, *map(str, arguments)],
                stdin=subprocess.DEVNULL,
                stdout=self._log,
                stderr=self._log,
                pass_fds=[theirs.fileno()],
                env=variables | {"TMPDIR": scratch},
                start_new_session=True,  # One process group to end, R's own children included.
            )
        self.stop = weakref.finalize(
            self, _stop, os.getpid(), self._process, self._socket, self._log, scratch
        )

    def exchange(
        self,
        request: Iterable[bytes | memoryview],
        timeout: float | None,
        on_wait: Callable[["RProcess"], object] | None = None,
    ) -> bytearray:
        """Send a request, and return the reply. `on_wait` is called often in the meantime."""
        self._on_wait = on_wait
        deadline = time.monotonic() + (math.inf if timeout is None else timeout)
        payload = b"".join(request)
        self._socket.settimeout(None)
        try:
            self._socket.sendall(len(payload).to_bytes(8, "little"))
            self._socket.sendall(payload)
            self._socket.settimeout(_POLL_INTERVAL)
            size = int.from_bytes(self._receive(8, deadline), "little")
            return self._receive(size, math.inf)
        except ConnectionError:
            raise EOFError from None

    def _receive(self, size: int, deadline: float) -> bytearray:
        received = bytearray(size)
        rest = memoryview(received)
        while rest:
            try:
                count = self._socket.recv_into(rest)
            except TimeoutError:
                # A process that R forked can hold the socket open after R itself has died.
                if self._process.poll() is not None:
                    raise EOFError from None
                if self._on_wait:
                    self._on_wait(self)
                if time.monotonic() > deadline:
                    raise
                continue
            if not count:
                raise EOFError
            rest = rest[count:]
        return received

    def how_it_ended(self) -> str:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(2)
        status = self._process.returncode
        return "stopped answering" if status is None else describe_ending(status)

    def printed(self) -> str:
        """Return the last lines that R printed during the latest exchange."""
        size = os.fstat(self._log.fileno()).st_size
        tail = os.pread(self._log.fileno(), 4000, max(size - 4000, 0))
        return "\n".join(tail.decode(errors="replace").strip().splitlines()[-20:])

    def newly_printed(self) -> str:
        """Return what R has printed since this was last called."""
        size = os.fstat(self._log.fileno()).st_size
        text = os.pread(self._log.fileno(), size - self._passed_on, self._passed_on)
        self._passed_on += len(text)
        return text.decode(errors="replace")

    def forget_printed(self) -> None:
        self._log.truncate(0)
        self._log.seek(0)  # R shares this position.
        self._passed_on = 0


def _stop(
    owner: int, process: subprocess.Popen[bytes], ours: socket.socket, log: IO[bytes], scratch: str
) -> None:
    if os.getpid() != owner:
        return  # A forked copy of the client must leave the original's worker alone.
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    ours.close()
    log.close()
    shutil.rmtree(scratch, ignore_errors=True)


def _variables(python: Path, pinned: bool) -> dict[str, str]:
    """Return the worker's environment, which keeps the pinned R apart from the user's."""
    variables = dict(os.environ)
    if pinned:
        home = python.parents[1] / "lib" / "R"
        variables = {
            name: value for name, value in variables.items() if not _OF_ANOTHER_R.fullmatch(name)
        }
        for part in ("share", "include", "doc"):
            variables[f"R_{part.upper()}_DIR"] = str(home / part)
        variables |= {"R_HOME": str(home), "R_LIBS_USER": "NULL", "R_LIBS_SITE": "NULL"}
        # With R's own size of the first heap, a loop spends a sixth of its time collecting garbage.
        variables |= {"R_NSIZE": "1500000", "R_VSIZE": "128M"}
    locale = "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8"
    path = f"{python.parent}{os.pathsep}{os.environ.get('PATH', os.defpath)}"
    return variables | ONE_THREAD | {"LC_ALL": locale, "LANGUAGE": "en", "PATH": path}
