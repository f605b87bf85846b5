# Snakemake applies this by itself. twinsim holds a lock of its own that dies with its process, so
# a run that was killed can simply be started again.
nolock: true
rerun-incomplete: true
scheduler: greedy
