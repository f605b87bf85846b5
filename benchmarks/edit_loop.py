"""Times whole builds beside those of an earlier commit, and prints the ratios.

    python benchmarks/edit_loop.py [COMMIT]

COMMIT is by default that of version 0.1.0. Each time is the best of two, and all take 5 minutes.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from twinsim.bundled import ROOT


def twinsim(checkout: Path, folder: Path, *arguments: str) -> float:
    began = time.perf_counter()
    subprocess.run(
        [sys.executable, "-m", "twinsim", *arguments],
        cwd=folder,
        env=os.environ | {"PYTHONPATH": str(checkout / "pysrc")},
        check=True,
        capture_output=True,
    )
    return time.perf_counter() - began


def builds(checkout: Path, folder: Path) -> dict[str, float]:
    for name in ("readme", "default"):
        (folder / name).mkdir(parents=True)
    readme = (ROOT / "README.md").read_text()
    for name, text in re.findall(r"(?s)```\w+\n# (study.py|config.yaml)\n(.*?)```", readme):
        (folder / "readme" / name).write_text(text)
    twinsim(checkout, folder, "new", "starter")
    times = {name: twinsim(checkout, folder / name, "run") for name in sorted(os.listdir(folder))}
    with (folder / "starter" / "study.py").open("a") as file:
        file.write("# A comment.\n")
    times["starter, after a comment"] = twinsim(checkout, folder / "starter", "run")
    shutil.rmtree(folder)
    return times


def main(commit: str = "ff2c573") -> None:
    with tempfile.TemporaryDirectory() as scratch:
        earlier, work = Path(scratch, "earlier"), Path(scratch, "work")
        subprocess.run(["git", "clone", "-q", ROOT, earlier], check=True)
        subprocess.run(["git", "-C", earlier, "checkout", "-q", commit], check=True)
        for checkout in (earlier, ROOT):
            subprocess.run(
                [sys.executable, "-m", "compileall", "-q", checkout / "pysrc"], check=True
            )
        rounds = [(builds(earlier, work), builds(ROOT, work)) for _ in range(2)]
    print(f"| build | {commit}, s | now, s | times as fast |\n| --- | --- | --- | --- |")
    for name in rounds[0][0]:
        then, now = (min(each[side][name] for each in rounds) for side in (0, 1))
        print(f"| {name} | {then:.1f} | {now:.1f} | {then / now:.1f} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
