"""The command behind every rule: `python -m twinsim.pipeline.snakemake JOB FILES THREADS`."""

import json
import sys
import time
import traceback

from twinsim.errors import TwinsimError, as_exit_status
from twinsim.pipeline.snakemake import forkserver
from twinsim.processes import become_job


def main(arguments: list[str]) -> int:
    if arguments[0] == "serve":
        arguments = forkserver.serve(*map(int, arguments[1:]))
    else:
        draws = (
            arguments[0] != "preflight" and json.loads(arguments[0])["stage"] in forkserver.DRAWING
        )
        if (status := forkserver.hand_over(arguments, draws)) is not None:
            return status
    become_job()
    if arguments[0] != "preflight":
        return _carry_out(*arguments)
    from twinsim.pipeline.snakemake.preflight import preflight

    with as_exit_status():
        preflight()
    return 0


def _carry_out(told: str, files: str, threads: str) -> int:
    began, job = time.monotonic(), json.loads(told)
    stage = " ".join(filter(None, (job["stage"], job.get("language"))))
    name = f"{job['study']}: {stage}" if "study" in job else stage
    try:
        from twinsim.pipeline.snakemake.jobs import Job

        Job(job, json.loads(files), int(threads)).carry_out()
    except KeyboardInterrupt:
        status, message = 130, "interrupted. Run again to resume."
    except (TwinsimError, OSError) as error:
        status, message = getattr(error, "exit_status", 1), str(error)
    except Exception:
        status, message = 1, f"{name} met an error in twinsim itself.\n{traceback.format_exc()}"
    else:
        print(f"{name} ({time.monotonic() - began:.1f} s)", file=sys.stderr)
        return 0
    print(f"twinsim: {message}", file=sys.stderr)
    print(message)
    return status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
