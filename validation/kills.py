"""Kills a build 20 times at random moments, then compares its results with an undisturbed one."""

import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

RUN = [sys.executable, "-m", "twinsim", "run"]


def results(folder: str) -> dict[Path, bytes]:
    files = {file.relative_to(folder): file for file in Path(folder, "results").rglob("*")}
    return {
        n: file.read_bytes()
        for n, file in files.items()
        if file.is_file() and ".work" not in n.parts
    }


def working_in(folder: str) -> list[psutil.Process]:
    """Processes that the build started: they inherit its environment."""
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.environ().get("KILLED_IN") == folder:
                found.append(process)
    return found


with tempfile.TemporaryDirectory() as calm, tempfile.TemporaryDirectory() as rough:
    subprocess.run(RUN, cwd=calm, check=True, capture_output=True)
    chance, orphans, kills = random.Random(), 0, 0
    while kills < 20:
        run = subprocess.Popen(
            RUN,
            cwd=rough,
            env=os.environ | {"KILLED_IN": rough},
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        time.sleep(chance.uniform(0.5, 8))
        if run.poll() is not None:  # it finished; make it work again
            for made in Path(rough, "results").glob("*/summary.csv"):
                made.unlink()
            continue
        kill, number = chance.choice([(os.kill, 9), (os.killpg, 9), (os.killpg, signal.SIGINT)])
        kill(run.pid, number)
        run.wait()
        orphans += len(psutil.wait_procs(working_in(rough), timeout=10)[1])
        kills += 1
    subprocess.run(RUN, cwd=rough, check=True, capture_output=True)
    expected, found = results(calm), results(rough)
    different = sorted(str(n) for n in expected | found if expected.get(n) != found.get(n))
print(f"{kills} kills, {orphans} orphans, {len(different)} of {len(expected)} differ {different}")
sys.exit(bool(orphans or different))
