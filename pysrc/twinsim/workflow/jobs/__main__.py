"""The command line of a job. It imports little, since it usually hands the job to a fork server."""

import argparse
import json
import sys
import time
import traceback
from importlib import import_module

from twinsim.errors import TwinsimError, as_exit_status, exit_status_of
from twinsim.processes import become_job, describe_ending
from twinsim.workflow.snakemake import forkserver


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("python -m twinsim.workflow.jobs")
    parser.add_argument("name", help="a module of this package")
    parser.add_argument("--study")
    parser.add_argument("--language", type=str.lower, help="for simulate")
    parser.add_argument("--shard", type=int, help="for simulate")
    parser.add_argument("--shards", type=int, help="for simulate")
    parser.add_argument("--environment", help="for r_environment")
    parser.add_argument("--forecast", action="store_true", help="for preflight")
    parser.add_argument("--threads", type=int)
    parser.add_argument("--build", help="the file in which the plan has saved the build")
    parser.add_argument("--files", type=json.loads, help="the rule's inputs and outputs, as JSON")
    parser.add_argument("--state", help="to be saved in the depfile")
    parser.add_argument("--settings", help="to be saved in the depfile")
    return parser


def main(words: list[str]) -> int:
    if words[:1] == ["serve"]:
        words = forkserver.serve(*map(int, words[1:]))  # It returns only in a job's process.
        return _run_here(_parser().parse_args(words))
    options = _parser().parse_args(words)
    status = forkserver.hand_over(options.name, words)
    if status is None:
        return _run_here(options)
    if status < 0:
        return _fail(1, f"{_title(options)} {describe_ending(status)}.")
    return status


def _run_here(options: argparse.Namespace) -> int:
    become_job()
    if options.name == "preflight":
        from twinsim.workflow.jobs.preflight import preflight

        with as_exit_status():
            preflight(options.forecast)
        return 0
    began = time.monotonic()
    try:
        from twinsim.workflow.jobs.job import Job

        module = import_module(f"twinsim.workflow.jobs.{options.name}")
        Job(options).carry_out(module.run)
    except KeyboardInterrupt:
        return _fail(130, "interrupted. Run again to resume.")
    except (TwinsimError, OSError) as error:
        return _fail(exit_status_of(error), str(error))
    except Exception:
        problem = f"{_title(options)} met an error in twinsim itself."
        return _fail(1, f"{problem}\n{traceback.format_exc()}")
    print(f"{_title(options)} ({time.monotonic() - began:.1f} s)", file=sys.stderr)
    return 0


def _title(options: argparse.Namespace) -> str:
    """Name a job for the user, as in `poisson: simulate r`."""
    title = f"{options.name} {options.language}" if options.language else options.name
    return f"{options.study}: {title}" if options.study else title


def _fail(status: int, message: str) -> int:
    """Print a message both to the terminal and to the job's log, and return the status."""
    print(f"twinsim: {message}", file=sys.stderr)
    print(message)
    return status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
