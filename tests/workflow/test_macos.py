"""Studies run, and give the same results, without the names that only Linux has.

This is no Mac: it shows that twinsim's own code takes its other routes, and that they work.
"""

import json
import os
import subprocess
import sys

import pandas as pd
import pytest

import twinsim

pytestmark = pytest.mark.long

# Every Python that the test starts runs this first, workers and jobs included.
SITECUSTOMIZE = """
import importlib, os, sys

LINUX_ONLY = {
    "os": '''waitid sched_getaffinity sched_setaffinity pipe2 memfd_create eventfd pidfd_open
        getrandom fdatasync posix_fadvise posix_fallocate copy_file_range splice getxattr setxattr
        listxattr getresuid O_TMPFILE O_PATH O_DIRECT O_NOATIME P_PIDFD''',
    "select": "epoll",
    "signal": "sigwaitinfo sigtimedwait pidfd_send_signal SIGRTMIN SIGRTMAX SIGPWR",
    "socket": "SOCK_SEQPACKET SOCK_CLOEXEC SOCK_NONBLOCK SO_PEERCRED",
    "resource": "prlimit RUSAGE_THREAD",
    "mmap": "MAP_POPULATE MADV_HUGEPAGE",
    "time": "CLOCK_BOOTTIME pthread_getcpuclockid",
}
for module, names in LINUX_ONLY.items():
    for name in names.split():
        vars(importlib.import_module(module)).pop(name, None)


def is_called_by_twinsim():
    return sys._getframe(2).f_globals.get("__name__", "").startswith("twinsim")


# Other libraries must still see Linux, or they would look for the libraries of macOS.
class Platform(str):
    __hash__ = str.__hash__

    def __eq__(self, other):
        return other == ("darwin" if is_called_by_twinsim() else "linux")

    def __ne__(self, other):
        return other != ("darwin" if is_called_by_twinsim() else "linux")


def access(path, *args, real=os.access, **kwargs):
    return not str(path).startswith("/proc/") and real(path, *args, **kwargs)


def refuse(event, args):
    opens_proc = event == "open" and str(args[0]).startswith("/proc/")
    if (opens_proc or event == "os.fork") and is_called_by_twinsim():
        raise RuntimeError(f"Not on macOS: {event} {args}")


sys.platform = Platform("linux")
os.access = access
sys.addaudithook(refuse)
"""
STUDY = """
import os
assert hasattr(os, "pipe2") == ("PRETEND_MACOS" not in os.environ)

@study.data
def draw(rng, n): return rng.normal(1, 1, n)
@study.estimand
def truth(): return 1
@study.method
def mean(data): return data.mean()
"""
CONFIG = {"python": "s.py", "reps": 40, "grid": {"n": [3]}, "figures": ["lollipop", "boxplot"]}


@pytest.fixture
def macos(project):
    """Return the variables under which Python lacks what it lacks on macOS."""
    project.write("site/sitecustomize.py", SITECUSTOMIZE)
    project.study("s.py", STUDY)
    return {"PYTHONPATH": str(project / "site"), "PRETEND_MACOS": "1"}


def test_a_build_and_the_api_give_the_tables_of_linux(project, macos):
    project.write("config.yaml", json.dumps({"studies": {"s": CONFIG}}))
    project.twinsim("run", env=macos)
    assert {"report.html", "s/figures/lollipop.png"} < set(project.results())

    script = "import twinsim; twinsim.run('s.py', {'n': [3]}, 40, cores=2, store='store')"
    command = [sys.executable, "-c", f"{script}.summary.to_csv('api.csv', index=False)"]
    subprocess.run(command, cwd=project.folder, env=os.environ | macos, check=True)

    on_linux = twinsim.run(project / "s.py", {"n": [3]}, 40, cores=1).summary
    for file in ("results/s/summary.csv", "api.csv"):
        table = pd.read_csv(project / file, converters={"value": float})
        assert list(table.value) == list(on_linux.value)
