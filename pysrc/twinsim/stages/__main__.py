"""Carries out one request, and leaves its receipt or the reason why it failed."""

import os
import sys
import time
import traceback
from importlib import import_module
from pathlib import Path

from twinsim import watch
from twinsim.errors import TwinsimError
from twinsim.processes import become_job
from twinsim.workflow.requests import Request


def main(request: Request, log: Path) -> int:
    become_job()
    began, content = time.monotonic(), request.read()
    stage = " ".join(filter(None, (content["stage"], content.get("language"))))
    name = f"{content['study']}: {stage}" if "study" in content else stage
    try:
        request.receipt.unlink(missing_ok=True)
        # Written first, since a job that is killed can write nothing.
        request.fail(1, f"{name} was killed or crashed, perhaps for lack of memory. See {log}.")
        from twinsim.stages.job import Job

        job = Job(content, results=log.parents[2] / "results")
        os.chdir(content["base"])
        import_module(f"twinsim.stages.{content['stage']}").run(job)
        request.sign(watch.seen() | job.files)
    except KeyboardInterrupt:
        status, message = 130, "interrupted. Run again to resume."
    except (TwinsimError, OSError) as error:
        status, message = getattr(error, "exit_status", 1), str(error)
    except Exception:
        status, message = 1, f"{name} met an error in twinsim itself.\n{traceback.format_exc()}"
    else:
        print(f"{name} ({time.monotonic() - began:.1f} s)", file=sys.stderr)
        return 0
    try:
        request.fail(status, message)
        print(message, flush=True)
    except OSError:  # a full disk
        request.failure.unlink(missing_ok=True)
        print(f"twinsim: {name}: {message}", file=sys.stderr)
    return status


if __name__ == "__main__":
    sys.exit(main(Request(Path(sys.argv[1])), Path(sys.argv[2]).absolute()))
