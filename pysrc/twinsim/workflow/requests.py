"""When a job must run again.

Each job has a request file among its inputs, which holds all that the job is told. When it ends,
the job leaves a receipt: the state of every file that it read or wrote. The request is rewritten,
and so becomes newer than the job's outputs, whenever it would differ or the receipt no longer
holds. That needs none of Snakemake's own records, so losing those cannot leave a stale result.
"""

import hashlib
import importlib.util
import json
import os
import sys
import uuid
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from twinsim import watch
from twinsim.bundled import PACKAGE, ROOT
from twinsim.files import write_text

LIBRARIES = ("numpy", "scipy", "pandas", "pyarrow", "plotnine", "mizani", "matplotlib")


@cache
def source_hash() -> str:
    """Of twinsim's own code, the same in a checkout and in an install."""
    digest = hashlib.sha256()
    for folder in (PACKAGE, ROOT / "rsrc" / "bridge", ROOT / "workflow" / "envs"):
        for parent, folders, files in os.walk(folder):
            folders[:] = sorted(set(folders) - {"__pycache__", "bundle"})
            for name in sorted(files):
                digest.update(name.encode() + Path(parent, name).read_bytes())
    return digest.hexdigest()


@cache
def software() -> str:
    """Changes with twinsim's code, Python and the libraries that compute or draw."""
    specs = [importlib.util.find_spec(name) for name in LIBRARIES]
    stamps = [watch.stamp(spec.origin) for spec in specs if spec and spec.origin]
    return hashlib.sha256(repr((source_hash(), sys.version, stamps)).encode()).hexdigest()


@dataclass(frozen=True)
class Request:
    path: Path

    @property
    def receipt(self) -> Path:
        return self.path.with_suffix(".receipt")

    @property
    def failure(self) -> Path:
        """Where a job that fails leaves its exit status and message."""
        return self.path.with_suffix(".failure")

    def read(self) -> dict[str, Any]:
        return json.loads(self.path.read_bytes())["content"]

    def holds(self, content: dict[str, Any]) -> bool:
        """Whether this very request has been carried out, on files that are still the same."""
        try:
            same = json.dumps(self.read()) == json.dumps(content)
            return same and watch.unchanged(json.loads(self.receipt.read_bytes()))
        except (OSError, ValueError, KeyError, TypeError):
            return False

    def renew(self, content: dict[str, Any]) -> None:
        self.receipt.unlink(missing_ok=True)
        # Snakemake overlooks a newer input whose content is the same.
        write_text(self.path, json.dumps({"content": content, "renewal": uuid.uuid4().hex}))

    def sign(self, files: watch.Stamps) -> None:
        write_text(self.receipt, json.dumps(files))
        self.failure.unlink(missing_ok=True)

    def fail(self, status: int, message: str) -> None:
        write_text(self.failure, json.dumps([status, message]))
