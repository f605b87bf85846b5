"""The command behind every rule: `python -m twinsim.workflow.snakemake JOB FILES THREADS`.

With the argument `preflight` it checks a build's studies, and with `serve` it is the fork server.
"""

import json
import signal
import sys
import time
import traceback
from typing import Any

from twinsim.errors import TwinsimError, as_exit_status
from twinsim.processes import become_job
from twinsim.workflow.snakemake import forkserver


def main(arguments: list[str]) -> int:
    if is_forked := arguments[0] == "serve":
        arguments = forkserver.serve(*map(int, arguments[1:]))
    job = {"stage": "preflight"} if arguments == ["preflight"] else json.loads(arguments[0])
    stage = " ".join(filter(None, (job["stage"], job.get("language"))))
    name = f"{job['study']}: {stage}" if "study" in job else stage
    status = None if is_forked else forkserver.hand_over(arguments, job["stage"])
    if status is None:
        become_job()
        return _preflight() if stage == "preflight" else _carry_out(name, job, *arguments[1:])
    if status < 0:
        return _failed(1, f"{name} crashed ({signal.strsignal(-status)}).")
    return status


def _preflight() -> int:
    from twinsim.workflow.snakemake.preflight import preflight

    with as_exit_status():
        preflight()
    return 0


def _carry_out(name: str, job: dict[str, Any], files: str, threads: str) -> int:
    began = time.monotonic()
    try:
        from twinsim.workflow.snakemake.jobs import Job

        Job(job, json.loads(files), int(threads)).carry_out()
    except KeyboardInterrupt:
        return _failed(130, "interrupted. Run again to resume.")
    except (TwinsimError, OSError) as error:
        return _failed(getattr(error, "exit_status", 1), str(error))
    except Exception:
        return _failed(1, f"{name} met an error in twinsim itself.\n{traceback.format_exc()}")
    print(f"{name} ({time.monotonic() - began:.1f} s)", file=sys.stderr)
    return 0


def _failed(status: int, message: str) -> int:
    print(f"twinsim: {message}", file=sys.stderr)
    print(message)
    return status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
