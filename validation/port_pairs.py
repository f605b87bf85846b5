"""Checks how often `twinsim check` reaches the true verdict on the pairs of port_pairs.yaml.

    python validation/port_pairs.py [FILE]

A pair counts if the first command gives its verdict, or else the command that the note prints. A
`differs` that only says that the results cannot be paired does not count.
"""

import json
import re
import shlex
import subprocess
import sys
from collections import Counter
from pathlib import Path

from twinsim.yaml_files import parse

IMPORTS = (
    "from scipy import interpolate, linalg, optimize, signal, special, stats",
    "from scipy.cluster import hierarchy",
    "statsmodels.api as sm",
    "statsmodels.formula.api as smf",
)


def checked(words: list[str]) -> tuple[str, str, str]:
    """Return the verdict, the note, and the command that the note recommends."""
    command = [sys.executable, "-m", "twinsim", *words, "--json"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if not done.stdout:
        advice = re.search(r"This gives a verdict: (.*)", done.stderr)
        return "error", done.stderr, advice[1] if advice else ""
    result = json.loads(done.stdout)
    return result["verdict"], result["note"], result["suggested"]


def main() -> None:
    listed = parse(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).with_suffix(".yaml"))
    counts = Counter[str]()
    for truth, names, r, python in listed["pairs"]:
        words = ["check", "--r", r, "--py", python, "--args"]
        words += [f"{name}={listed['data'][name]}" for name in names.split()]
        for line in IMPORTS:
            is_used = set(re.findall(r"\w+", line)) & set(re.findall(r"(\w+)\.", python))
            words += ["--import", line] if is_used else []
        verdict, note, suggested = checked(words)
        # A first `differs` is the true verdict only if the recommended command bears it out.
        if suggested:
            verdict, note, _ = checked(shlex.split(suggested)[1:])
        is_true = verdict == truth and "cannot pair" not in note
        outcome = "missed" if not is_true else "second" if suggested else "first"
        counts[outcome] += 1
        print(f"{outcome:7}{verdict:9}{r}" + f"\n    {note}" * (outcome == "missed"), flush=True)
    print(dict(counts))


if __name__ == "__main__":
    main()
