"""The command behind every rule: `python -m twinsim.pipeline.snakemake JOB FILES THREADS`."""

import json
import sys
import time
import traceback

from twinsim.errors import TwinsimError
from twinsim.processes import become_job


def main(told: str, files: str, threads: str) -> int:
    become_job()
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
    sys.exit(main(*sys.argv[1:]))
