"""Time and peak memory as replicates and scenarios grow, through `twinsim run`."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

STUDY = str(Path(__file__).resolve().parent / "work" / "poisson_blocks.py")
SIZES = [(1, 10**8), (1, 10**9), (1000, 1000), (10_000, 1000)]
RSS_PER_MB = 2**20 if sys.platform == "darwin" else 2**10  # macOS counts bytes, and Linux kB.

print("| scenarios | replicates each | seconds | cores busy | largest process, MB |")
print("| --- | --- | --- | --- | --- |")
for scenarios, reps in SIZES:
    grid = {"n": 5, "theta": [1 + i / 1000 for i in range(scenarios)]}
    config = {"studies": {"s": {"python": STUDY, "grid": grid, "reps": reps}}}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "config.yaml").write_text(json.dumps(config))
        command = [sys.executable, "-m", "twinsim", "run", "results/s/summary.csv"]
        began = time.perf_counter()
        run = subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(run.pid, 0)
        wall = time.perf_counter() - began
    if status:
        sys.exit(f"The run of {scenarios} scenarios failed.")
    busy, peak = (usage.ru_utime + usage.ru_stime) / wall, usage.ru_maxrss / RSS_PER_MB
    print(f"| {scenarios:,} | {reps:,} | {wall:.1f} | {busy:.1f} | {peak:.0f} |", flush=True)
