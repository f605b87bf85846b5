# twinsim run --profile slurm   (in a checkout: snakemake --profile workflow/profiles/slurm)
# Copy this folder to change it, or override a value on the command line.
executor: slurm
jobs: 50
latency-wait: 60
# Each study's scenarios are shared between this many jobs per language. Results do not change.
config:
  shards: 4
set-threads:
  simulate_python: 2
  simulate_r: 2
  crosscheck: 2
  figures: 2
default-resources:
  mem_mb: 4000
  runtime: 60 # minutes
set-resources:
  # A job that runs out of time loses little: the next run resumes from the store.
  simulate_python:
    runtime: 240
  simulate_r:
    runtime: 240
