"""Runs lintr on every tracked R file, in an R that twinsim installs."""

import subprocess
import sys

from twinsim.r.environment import RSpec, ensure

LINT = """
lints <- unlist(lapply(commandArgs(TRUE), lintr::lint), recursive = FALSE)
for (found in lints) print(found)
quit(status = length(lints) > 0)
"""

files = subprocess.check_output(["git", "ls-files", "-z", "*.R", "*.Rprofile"], text=True)
rscript = ensure(RSpec(("lintr",))).with_name("Rscript")
sys.exit(subprocess.call([rscript, "--vanilla", "-e", LINT, *files.split("\0")[:-1]]))
