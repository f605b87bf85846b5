"""Where the Snakefile, `workflow/`, `config/`, `rsrc/` and the bundled studies are."""

from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
# A checkout has them at its top level; a wheel carries a copy inside the package.
ROOT = PACKAGE.parents[1] if PACKAGE.parent.name == "pysrc" else PACKAGE / "bundle"
