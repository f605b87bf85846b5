"""The checks of a study's `script` that need no R, and the packages that any R file names."""

import os
from collections.abc import Iterator
from pathlib import Path

from twinsim.config.fit_call import read_call
from twinsim.config.model import StudyConfig
from twinsim.config.r_outline import Outline, outline_of
from twinsim.errors import nearest

HOW_TO_WRAP = """\
If the loop does all the work itself, make its body a function that returns one replicate's results:

  one_run <- function(n) {
    x <- rnorm(n)                # the body of the loop
    list(estimate = mean(x))
  }
  for (i in 1:1000) results[[i]] <- one_run(50)

Then write `methods: [one_run]` in the config"""


def outline_of_study(study: StudyConfig) -> Outline:
    """Read a study's R file, whichever key names it."""
    path = Path(str(study.r or study.script or study.simdesign))
    folder = Path(study.r_folder) if study.r_folder else None
    up_to = "runSimulation" if study.simdesign else ""
    outline = outline_of(path, folder, up_to, first=sourced_first(study))
    # A function may come from a package of the user's that is installed.
    outline.is_complete &= not any(map(os.path.isabs, study.r_packages))
    return outline


def sourced_first(study: StudyConfig) -> list[Path]:
    """Return the files and folders under `source`, whose paths start in R's working folder."""
    folder = study.r_folder or os.path.dirname(str(study.r or study.script or study.simdesign))
    return [Path(folder, name) for name in study.source]


def named_packages(study: StudyConfig) -> list[str]:
    """Return the packages that a study's R file and its methods' `fit` name."""
    in_file = outline_of_study(study).packages if study.r else []
    calls = [read_call(str(method.fit)) for method in study.fits.values()]
    return [*in_file, *(package for call in calls for package in call.packages)]


def problems_with_script(study: StudyConfig) -> Iterator[tuple[str, str]]:
    """Yield each problem after the key that it concerns, before a wrong name lets the loop run."""
    if study.r not in (None, study.script):  # A manifest has both keys.
        yield "r", "cannot go with `script`, which takes its place. Remove one"
    outline = outline_of_study(study)
    file = Path(str(study.script)).name
    if not study.methods and not study.python:
        yield "script", f"needs `methods`: the functions to call. {has_functions(outline, file)}"
    for key, name in study.named_functions().items():
        if not outline.may_define(name) and not (study.python and key != "draw"):
            hint = nearest(name, outline.functions)
            mend = hint if hint.startswith("Did") else has_functions(outline, file)
            yield key.partition(".")[0], f"names `{name}`, which {file} does not define. {mend}"


def has_functions(outline: Outline, file: str) -> str:
    """Say which functions a script has, and what to do if none of them is for a replicate."""
    names = ", ".join(outline.functions)
    return f"{file} defines {names or 'no function'}. {HOW_TO_WRAP}"
