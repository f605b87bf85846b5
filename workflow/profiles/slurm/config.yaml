# twinsim run --profile slurm   (in a checkout: snakemake --profile workflow/profiles/slurm)
# Shards, cores, memory and time have their defaults in the workflow, so that an option on the
# command line changes only what it names. docs/clusters.md lists them.
executor: slurm
jobs: 50
latency-wait: 60
