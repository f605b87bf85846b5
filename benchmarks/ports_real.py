"""`twinsim check` on functions of R's packages, on ports with faults at the edges, and its speed.

python benchmarks/ports_real.py packages    40 functions as they are, each with a right port
python benchmarks/ports_real.py edges       20 ports that are wrong only on edge inputs
python benchmarks/ports_real.py recorded    the time of a check against a recording
python benchmarks/ports_real.py listed      30 checks from one file, against 30 commands
"""

import json
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import typer

from twinsim.ports import check
from twinsim.r.session import RSession

HERE = Path(__file__).resolve().parent / "package_ports"
CASES = Path(__file__).resolve().parents[1] / "tests" / "ports"
RECORDED = (
    *("block_means", "bootstrap_interval", "cluster_sample", "common_numbers"),
    *("contaminated_normal", "group_summary", "logistic_fit", "metropolis", "price_paths"),
    *("random_table", "rare_branch", "seeded_port", "trial_table", "truncated_normal"),
)
app = typer.Typer(add_completion=False, help=__doc__)


def run(*words: object) -> tuple[str, float]:
    start = time.perf_counter()
    command = [sys.executable, "-m", "twinsim", *map(str, words)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    sys.stderr.write(done.stderr)
    return done.stdout, time.perf_counter() - start


@app.command()
def packages() -> None:
    rows = json.loads(run("check", HERE / "ports.yaml", "--json")[0])
    for row in rows:
        if row["verdict"] != "matches":
            print(f"{row['name']}: {row['verdict']}. {row['note']}")
    print(dict(Counter(row["verdict"] for row in rows)))


@app.command()
def edges(seed: int = 1) -> None:
    """A faulty port must pass on the given arguments, and a mended one on all."""
    counts = Counter[str]()
    with RSession() as session:
        for case in json.loads((HERE / "edges.json").read_text(encoding="utf-8")):
            options = {"r_expr": case["r"], "args": case["args"], "session": session, "seed": seed}
            options |= {"imports": ["math", "scipy.stats", "scipy.special"]}
            given = check(py_expr=case["faulty"], **options)
            found = check(py_expr=case["faulty"], explore=True, **options)
            right = check(py_expr=case["mended"], explore=True, **options)
            counts["pass on the given arguments"] += given.verdict == "matches"
            counts["found"] += given.verdict == "matches" and found.verdict == "differs"
            counts["mended ports pass"] += right.verdict == "matches"
            print(f"{case['r']:.45}: {json.dumps(found.as_dict()['counterexample'])}", flush=True)
            if right.verdict != "matches":
                print(f"  mended: {right.note}")
    print(dict(counts))


def cases(names: tuple[str, ...]) -> dict[Path, dict[str, object]]:
    files = [CASES / "cases" / name / "case.json" for name in names]
    return {file.parent: json.loads(file.read_text(encoding="utf-8")) for file in files}


@app.command()
def recorded(faults: bool = True) -> None:
    """Routines of tests/ports, nearly all random. Each time is the less of two, of the CPU."""
    times, sizes, verdicts = [], [], Counter[str]()
    with tempfile.TemporaryDirectory() as scratch, RSession() as session:
        for folder, case in cases(RECORDED).items():
            path, options = (
                Path(scratch) / f"{folder.name}.json",
                {"tolerance": case.get("tolerance")},
            )
            routine = folder / "routine.R", None, case["function"], case["args"]
            check(*routine, record=path, session=session, **options)
            seconds = []
            for _ in range(2):
                start = time.process_time()
                right = check(path, folder / "port.py")
                seconds.append(time.process_time() - start)
            times.append(min(seconds))
            sizes.append(path.stat().st_size / 1000)
            found = [check(path, folder / name).verdict for name in case["faults"] if faults]
            verdicts.update([f"{case['port']}: {right.verdict}", *(f"faulty: {x}" for x in found)])
            print(f"{folder.name:22}{times[-1]:6.2f} s{sizes[-1]:8.0f} kB  {right.verdict} {found}")
    print(f"median {statistics.median(times):.2f} s and {statistics.median(sizes):.0f} kB")
    print(dict(verdicts))


@app.command()
def listed() -> None:
    """The first 30 checks of package_ports/ports.yaml, each by the command that it prints."""
    lines = (HERE / "ports.yaml").read_text(encoding="utf-8").split("\n  - ")
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch) / "ports.yaml"
        path.write_text("\n  - ".join(lines[:31]).replace("ports.py", str(HERE / "ports.py")))
        run("check", path)  # This installs R, if need be.
        said, together = run("check", path, "--json")
    apart = sum(run(*shlex.split(row["command"])[1:])[1] for row in json.loads(said))
    print(f"one file {together:.1f} s, 30 commands {apart:.1f} s, ratio {together / apart:.2f}")


if __name__ == "__main__":
    app()
