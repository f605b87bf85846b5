"""Creating the pinned R environment with py-rattler.

That runs in a process of its own, since after a failure py-rattler's threads can abort the
interpreter as it exits. It also needs an event loop, and a notebook already runs one.
"""

import asyncio
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from twinsim.errors import InputError, TwinsimError
from twinsim.files import hold_lock, write_text
from twinsim.r.places import PINS, cache_folder, ready_marker

_OWN_R = "name a Python that has rpy2 and your own R (`r_python` in the config, or --r-python)"


def install(packages: list[str], folder: Path, prefix: Path) -> None:
    """Put R and `packages` in `folder`, to be run as `prefix`, unless another process does."""
    command = [sys.executable, "-P", "-m", __name__, str(folder), str(prefix), *packages]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True)
    if done.returncode:
        kind = InputError if done.returncode == InputError.exit_status else TwinsimError
        stopped = f"The install of R was stopped, with status {done.returncode}. Run this again."
        raise kind(done.stdout.strip() or stopped)


def _main(folder: str, prefix: str, *packages: str) -> int:
    """Install, and print what went wrong, if anything."""
    try:
        hold_lock(Path(folder).with_suffix(".lock"), "another process that is installing R")
        if not ready_marker(Path(folder)).exists():
            shutil.rmtree(folder, ignore_errors=True)  # What a killed install left.
            _create(list(packages), Path(folder), Path(prefix))
    except OSError as error:
        print(
            f"R cannot be installed in {folder}: {error.strerror or error}. "
            "Set TWINSIM_CACHE to a folder that you can write, with 2 GB free.",
            flush=True,
        )
        return 1
    except TwinsimError as error:
        print(error, flush=True)
        return error.exit_status
    return 0


def _create(packages: list[str], folder: Path, prefix: Path) -> None:
    from rattler.exceptions import SolverError

    pins = YAML(typ="safe").load(PINS)
    mirror = os.environ.get("TWINSIM_CONDA_CHANNEL")
    channels = [mirror] if mirror else pins["channels"]
    base = pins["dependencies"]
    _say(f"installing {', '.join(base + _specs(packages))} into {folder} (needed once)")
    try:
        lacking = asyncio.run(_fetch(channels, base, packages, folder, prefix))
    except SolverError as error:
        raise InputError(
            f"{mirror or 'conda-forge'} has no build of {', '.join(base)}:"
            f"\n{str(error).strip()}\n"
            f"Set TWINSIM_CONDA_CHANNEL to a mirror of conda-forge, or {_OWN_R}."
        ) from None
    except OSError:
        raise
    except Exception as error:  # py-rattler's errors have no common base.
        raise TwinsimError(
            f"R is not installed yet, and could not be fetched: {str(error).strip()}\n"
            "Run this once with a network connection and 2 GB free; after that R works offline. "
            f"Or set TWINSIM_CONDA_CHANNEL to a mirror of conda-forge, or {_OWN_R}. "
            "A study that is written in Python alone needs no R."
        ) from None
    # Compiled now, as the cache may be read-only later.
    rpy2 = folder.glob("lib/python*/site-packages/rpy2/rinterface*")
    command = [str(prefix / "bin" / "python"), "-I", "-m", "compileall", "-qq", *map(str, rpy2)]
    subprocess.run(command, stdin=subprocess.DEVNULL, check=False)
    write_text(ready_marker(folder), " ".join(lacking))
    _say("R is ready")


def _specs(packages: list[str]) -> list[str]:
    return [f"r-{name}" for name in packages]


async def _fetch(
    channels: list[str], base: list[str], packages: list[str], folder: Path, prefix: Path
) -> list[str]:
    """Install R with those of the packages that have a build for it, and return the others."""
    import rattler
    from rattler.exceptions import SolverError

    gateway = rattler.Gateway(cache_dir=cache_folder() / "repodata")

    async def solve(wanted: list[str]) -> Any:
        machine = rattler.VirtualPackage.detect()
        specs = base + _specs(wanted)
        return await rattler.solve(channels, specs, gateway=gateway, virtual_packages=machine)

    lacking = []
    try:
        records = await solve(packages)
    except SolverError:
        records = await solve([])
        fitting: list[str] = []
        for name in packages:
            try:
                records = await solve([*fitting, name])
                fitting.append(name)
            except SolverError:
                lacking.append(name)
    megabytes = sum(record.size or 0 for record in records) / 1e6
    _say(f"fetching {len(records)} packages, at most {megabytes:.0f} MB")
    await rattler.install(
        records,
        folder,
        cache_dir=cache_folder() / "packages",
        alternative_target_prefix=prefix,
        show_progress=sys.stderr.isatty(),
    )
    return lacking


def _say(message: str) -> None:
    print(f"twinsim: {message}", file=sys.stderr, flush=True)


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    os._exit(_main(*sys.argv[1:]))
