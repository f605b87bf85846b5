"""A server that spares each job of a local run the import of libraries, most of a short job's time.

Snakemake starts and watches every job as usual. But the job's command hands its arguments, folder,
variables and streams to a server that has done the importing. A fork of that does the work, and the
command ends with its status. Without a server, as on a cluster or on macOS, the command does the
work itself. No code of the user's ever runs in a server.

There are two servers, each with its own socket. Only the one for jobs that draw imports the
plotting libraries, so that jobs which simulate have imported no more than a script would.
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

JOB_COMMAND = (sys.executable, "-P", "-m", "twinsim.workflow.jobs")
DRAWING_JOBS = ("figures", "report")

_FOLDER_VARIABLE = "TWINSIM_FORKSERVER"
_IMPORTS = {
    "computing": ["twinsim.workflow.jobs.job", "twinsim.workflow.jobs.summarize"],
    "drawing": ["twinsim.figures.standard", "twinsim.report.page", "twinsim.workflow.report"],
}
_IMPORTS_FOR_LATER_JOBS = ["scipy.special", "twinsim.crosscheck"]
_STDIN = 0
_STREAMS = [0, 1, 2]


def take_jobs() -> None:
    """Have the servers do the jobs that this process starts from now on."""
    if folder := _start():
        os.environ[_FOLDER_VARIABLE] = folder


def prepare_for(job: str) -> None:
    """Have a server import what a job needs, while this process does something else."""
    if folder := _start():
        with socket.socket(socket.AF_UNIX) as connection, suppress(OSError):
            connection.connect(_address(folder, job))


@cache
def _start() -> str | None:
    """Start the servers, and return the folder of their sockets, or None if there can be none."""
    import subprocess
    import tempfile

    if not CAN_FORK:
        return None
    with suppress(OSError), ExitStack() as stack:
        # It is not under TMPDIR, since a socket's path must be short. Only this user can enter it.
        folder = tempfile.mkdtemp(prefix="twinsim-jobs-", dir="/tmp")
        descriptors = []
        for kind in _IMPORTS:
            listener = socket.create_server(os.path.join(folder, kind), family=socket.AF_UNIX)
            descriptors.append(stack.enter_context(listener).fileno())
        server = subprocess.Popen(
            [*JOB_COMMAND, "serve", *map(str, descriptors)],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,  # If it cannot import, each job finds and says why.
            start_new_session=True,  # Ctrl-C reaches a job once, through its command.
            pass_fds=descriptors,
            env=os.environ | REPEATABLE,
        )
        atexit.register(server.communicate)  # This closes its stdin, which ends it.
        return folder
    return None


def _address(folder: str, job: str) -> str:
    return os.path.join(folder, "drawing" if job in DRAWING_JOBS else "computing")


def hand_over(job: str, arguments: list[str]) -> int | None:
    """Have a server do a job, and return its exit status, or minus the signal that ended it.

    Return None if no server has taken the job.
    """
    folder = os.environ.pop(_FOLDER_VARIABLE, None)
    if not folder:
        return None
    with socket.socket(socket.AF_UNIX) as connection:
        try:
            connection.connect(_address(folder, job))
            socket.send_fds(connection, [b"."], _STREAMS)
            request = [arguments, os.getcwd(), dict(os.environ), sys.path]
            connection.sendall(json.dumps(request).encode() + b"\n")
            die_with_parent(os.getppid())
            is_accepted = connection.recv(1)
        except OSError:
            return None
        if not is_accepted:
            return None
        signal.signal(signal.SIGINT, lambda *_: connection.send(b"!"))
        return int(connection.recv(8) or -signal.SIGKILL)


def serve(computing: int, drawing: int) -> list[str]:
    """Serve on these two sockets, and end this process once stdin is closed.

    It returns only in a job's own process, with the job's arguments.
    """
    collect_rarely()
    _import_all(_IMPORTS["computing"])
    if os.fork():
        kind, own, other = "computing", computing, drawing
    else:
        kind, own, other = "drawing", drawing, computing
    os.close(other)
    listener = socket.socket(fileno=own)
    while _STDIN not in select([own, _STDIN], [], [])[0]:
        connection, _ = listener.accept()
        with connection:
            _import_all(_IMPORTS[kind])
            if os.fork() == 0:
                listener.close()
                return _supervise(connection)
        _import_all(_IMPORTS_FOR_LATER_JOBS)
    shutil.rmtree(os.path.dirname(listener.getsockname()), ignore_errors=True)
    with suppress(ChildProcessError):
        while True:
            os.wait()  # The jobs' time and memory then count as the run's.
    os._exit(0)


def _import_all(modules: list[str]) -> None:
    for name in modules:
        import_module(name)


def _supervise(connection: socket.socket) -> list[str]:
    """Fork the job, in which this returns, and stay behind to tie its life to its command's."""
    _, streams, _, _ = socket.recv_fds(connection, 1, len(_STREAMS))
    if not streams:  # It was only `prepare_for`.
        os._exit(0)
    with connection.makefile("rb") as file:
        arguments, folder, variables, sys.path[:] = json.loads(file.readline())
    connection.send(b".")
    job = os.fork()
    if job == 0:
        for number, stream in enumerate(streams):
            os.dup2(stream, number)
            os.close(stream)
        os.chdir(folder)
        os.environ.clear()
        os.environ.update(variables)
        return arguments

    def pass_on_signals() -> None:
        while connection.recv(1):
            os.kill(job, signal.SIGINT)
        os.kill(job, signal.SIGKILL)  # The command has ended.

    threading.Thread(target=pass_on_signals, daemon=True).start()
    _, wait_status = os.waitpid(job, 0)
    with suppress(OSError):
        connection.send(b"%d" % os.waitstatus_to_exitcode(wait_status))
    os._exit(0)
