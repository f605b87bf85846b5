"""Spares each job of a local run the import of the same libraries, which is most of a short one.

Snakemake starts and watches every job as usual. But the job's command hands its arguments, folder,
variables and streams to a server that has done the importing. A fork of that does the work, and the
command ends with its status. Without a server, as on a cluster, the command does the work itself.
No code of the user's ever runs in a server.
"""

import atexit
import json
import os
import shutil
import signal
import socket
import sys
import threading
from contextlib import ExitStack, suppress
from functools import cache
from importlib import import_module
from select import select

from twinsim.processes import CAN_FORK, REPEATABLE, collect_rarely, die_with_parent

_FOLDER = "TWINSIM_FORKSERVER"
# The second server is a fork of the first, so that jobs which simulate import what a script would.
_IMPORTS = {
    "computing": ["twinsim.workflow.snakemake.jobs"],
    "drawing": ["twinsim.figures.standard", "twinsim.report.page", "twinsim.workflow.report"],
}
_LATER = ["scipy.special", "twinsim.crosscheck"]


@cache
def start() -> str | None:
    """Return the folder of the servers' sockets, or None if there can be none."""
    import subprocess
    import tempfile

    if not CAN_FORK:
        return None
    with suppress(OSError), ExitStack() as stack:
        # Not under TMPDIR, since a socket's path must be short. Only this user can enter it.
        folder = tempfile.mkdtemp(prefix="twinsim-jobs-", dir="/tmp")
        paths = (os.path.join(folder, kind) for kind in _IMPORTS)
        doors = (socket.create_server(path, family=socket.AF_UNIX) for path in paths)
        numbers = [stack.enter_context(door).fileno() for door in doors]
        server = subprocess.Popen(
            [sys.executable, "-P", "-m", __package__, "serve", *map(str, numbers)],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,  # If it cannot import, each job finds and says why.
            start_new_session=True,  # Ctrl-C reaches a job once, through its command.
            pass_fds=numbers,
            env=os.environ | REPEATABLE,
        )
        atexit.register(server.communicate)
        return folder
    return None


def take_jobs() -> None:
    """Those that this process starts from now on."""
    if folder := start():
        os.environ[_FOLDER] = folder


def prepare_for(stage: str) -> None:
    """Have all that a stage needs imported, while this process does something else."""
    if folder := start():
        with socket.socket(socket.AF_UNIX) as line, suppress(OSError):
            line.connect(_address(folder, stage))


def _address(folder: str, stage: str) -> str:
    return os.path.join(folder, "drawing" if stage in ("figures", "report") else "computing")


def hand_over(arguments: list[str], stage: str) -> int | None:
    """The job's exit status, or minus the signal that ended it. None if no server has taken it."""
    if not (folder := os.environ.pop(_FOLDER, None)):
        return None
    with socket.socket(socket.AF_UNIX) as line:
        try:
            line.connect(_address(folder, stage))
            socket.send_fds(line, [b"."], [0, 1, 2])
            told = [arguments, os.getcwd(), dict(os.environ), sys.path]
            line.sendall(json.dumps(told).encode() + b"\n")
            die_with_parent(os.getppid())
            if not line.recv(1):
                return None
        except OSError:
            return None
        signal.signal(signal.SIGINT, lambda *_: line.send(b"!"))
        return int(line.recv(8) or -signal.SIGKILL)


def serve(computing: int, drawing: int) -> list[str]:
    """Until stdin is closed. It returns only in a job's own process, with the job's arguments."""
    collect_rarely()
    doors = {"computing": socket.socket(fileno=computing), "drawing": socket.socket(fileno=drawing)}
    _import_all(_IMPORTS["computing"])
    kind = "computing" if os.fork() else "drawing"
    door = doors.pop(kind)
    doors.popitem()[1].close()
    while 0 not in select([door.fileno(), 0], [], [])[0]:
        with door.accept()[0] as line:
            _import_all(_IMPORTS[kind])
            if not os.fork():
                door.close()
                return _attend(line)
        _import_all(_LATER)  # while a first job runs, if there is one
    shutil.rmtree(os.path.dirname(door.getsockname()), ignore_errors=True)
    with suppress(ChildProcessError):
        while True:
            os.wait()  # so that the jobs' time and memory count as the run's
    os._exit(0)


def _import_all(modules: list[str]) -> None:
    for name in modules:
        import_module(name)


def _attend(line: socket.socket) -> list[str]:
    """Fork the job, and stay behind to tie its life to its command's."""
    if not (streams := socket.recv_fds(line, 1, 3)[1]):
        os._exit(0)
    with line.makefile("rb") as file:
        arguments, folder, variables, sys.path[:] = json.loads(file.readline())
    line.send(b".")
    if not (job := os.fork()):
        for number, stream in enumerate(streams):
            os.dup2(stream, number)
            os.close(stream)
        os.chdir(folder)
        os.environ.clear()
        os.environ.update(variables)
        return arguments

    def pass_on_signals() -> None:
        while line.recv(1):
            os.kill(job, signal.SIGINT)
        os.kill(job, signal.SIGKILL)

    threading.Thread(target=pass_on_signals, daemon=True).start()
    status = os.waitstatus_to_exitcode(os.waitpid(job, 0)[1])
    with suppress(OSError):
        line.send(b"%d" % status)
    os._exit(0)
