"""The process that hosts R. It runs in R's own Python, so it imports nothing of twinsim.

Requests and replies are bytes that only R reads and writes (see codec.py and serve.R). They cross
a socket of their own, so R may do what it likes with its standard input and output.

This is the only module that imports rpy2. It replaces two of rpy2's functions, to start sooner.
If rpy2 drops any other name that is used here, the worker ends with an error that names it.
"""

import glob
import os
import shutil
import signal
import sys
import threading
import time
from collections.abc import Callable
from typing import Any

BOOT = """function(folder, rpy2_version) {
  # Under the stats namespace, base R is found before anything that a user defines or attaches.
  bridge <- new.env(parent = asNamespace("stats"))
  for (file in sort(list.files(folder, "[.]R$", full.names = TRUE))) {
    eval(parse(file, keep.source = FALSE, encoding = "UTF-8"), bridge)
  }
  bridge$rpy2_version <- rpy2_version
  bridge$prepare_r()
  bridge$serve
}"""


def end_group(scratch: str) -> None:
    """End this process, and any that R started."""
    shutil.rmtree(scratch, ignore_errors=True)
    os.killpg(os.getpid(), signal.SIGKILL)


def end_with_parent(parent: int, scratch: str) -> None:
    while os.getppid() == parent:
        time.sleep(0.2)
    end_group(scratch)


def rpy2_version() -> str:
    """Read the version off the name of its metadata folder, since importlib takes 30 ms."""
    import rpy2

    site = os.path.dirname(next(iter(rpy2.__path__)))
    found = glob.glob("rpy2-*-info", root_dir=site) or ["rpy2-unknown"]
    return found[0].split("-")[1].removesuffix(".dist").removesuffix(".egg")


def start_r(bridge: str, pinned: bool) -> Callable[[bytes], Any]:
    """Start R with the functions of the `bridge` folder, and return its server of requests."""
    import rpy2.situation

    # rpy2 starts a whole Rscript twice to learn R's variables. It never uses the first answer,
    # and for the pinned R the client has set those of the second.
    rpy2.situation.r_ld_library_path_from_subprocess = lambda _: ""
    from rpy2 import rinterface

    if pinned:
        rinterface._setrenvvars = lambda _: None
    rinterface.embedded.set_initoptions(("twinsim", "--quiet", "--vanilla", "--no-readline"))
    # A limit of 0 keeps R's own stack check, so endless recursion is an error and not a crash.
    rinterface.initr(interactive=False, _want_setcallbacks=False, _c_stack_limit=0)
    boot = rinterface.baseenv["eval"](rinterface.parse(BOOT), rinterface.baseenv)
    serve = boot(bridge, rpy2_version())
    return lambda request: serve(rinterface.ByteSexpVector.from_memoryview(memoryview(request)))


def main(descriptor: str, parent: str, scratch: str, bridge: str, kind: str) -> None:
    threading.Thread(target=end_with_parent, args=(int(parent), scratch), daemon=True).start()
    os.set_inheritable(int(descriptor), False)
    serve = start_r(bridge, kind == "pinned")
    from rpy2.rinterface_lib.openrlib import ffi, rlib

    with open(int(descriptor), "rb") as requests, open(os.dup(int(descriptor)), "wb") as replies:
        try:
            while size := requests.read(8):
                reply = serve(requests.read(int.from_bytes(size, "little")))
                replies.write(len(reply).to_bytes(8, "little"))
                replies.write(ffi.buffer(rlib.RAW(reply.__sexp__._cdata), len(reply)))
                replies.flush()
        except ConnectionError:
            pass  # The parent has gone.
        end_group(scratch)


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except Exception as error:  # The client shows what was printed, which a traceback would bury.
        found = f"\nThis is rpy2 {rpy2_version()}." if "rpy2" in sys.modules else ""
        sys.exit(f"{type(error).__name__}: {error}{found}\ntwinsim needs rpy2 3.6 or later.")
