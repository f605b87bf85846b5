"""R packages that conda-forge lacks, built by R from a CRAN-like repository into the cache."""

import os
import subprocess
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path

from twinsim.bundled import ROOT
from twinsim.errors import InputError
from twinsim.r.places import ready_marker

_INSTALLER = ROOT / "rsrc" / "install_cran.R"
_LISTER = ROOT / "rsrc" / "cran_needs.R"


def needs_of(packages: Iterable[str], repository: str, r: str) -> list[str] | None:
    """Return what these packages need and the program `r` lacks, or None if R cannot tell."""
    variables = {name: value for name, value in os.environ.items() if not name.startswith("R_")}
    done = subprocess.run(
        [r, "--vanilla", "--no-echo", f"--file={_LISTER}", "--args", repository, *packages],
        env=variables,
        stdin=subprocess.DEVNULL,
        capture_output=True,
    )
    return None if done.returncode else done.stdout.decode().split()


def install_from_cran(
    packages: Mapping[str, bool],
    repository: str,
    versions: Mapping[str, str],
    r: str,
    library: Path,
    variables: Mapping[str, str],
) -> None:
    """Fill `library` with the program `r`, unless another process does.

    `packages` says of each whether it is required. One that is not may fail to install, since a
    script may name it only in code that never runs. `versions` has those that are pinned.
    """
    from filelock import FileLock

    pins = [f"{name}={version}" for name, version in versions.items()]
    with FileLock(library / ".lock"):
        if ready_marker(library).exists():
            return
        for name, is_required in packages.items():
            _say(f"installing {name} from {repository}, since conda-forge lacks it")
            wanted = f"{name}={versions[name]}" if name in versions else name
            arguments = [str(library), repository, wanted, *pins]
            done = subprocess.run(
                [r, "--vanilla", "--no-echo", f"--file={_INSTALLER}", "--args", *arguments],
                env=variables,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
            )
            if not done.returncode:
                continue
            said = done.stdout.decode(errors="replace").splitlines()[-20:]
            if is_required:
                raise InputError(
                    f"conda-forge has no build of the R package `{name}`, and it could not be "
                    f"installed from {repository}. Check its spelling, or list the folder of its "
                    "sources. R says:\n" + "\n".join(said)
                )
            reason = next((line for line in reversed(said) if line.startswith("Error")), "")
            _say(
                f"{name} could not be installed, and the run goes on without it. If it is needed, "
                f"list it under `r_packages`. {reason}"
            )
        ready_marker(library).touch()


def _say(message: str) -> None:
    print(f"twinsim: {message}", file=sys.stderr, flush=True)
