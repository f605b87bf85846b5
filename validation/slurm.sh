#!/usr/bin/env bash
# Builds a study of one scenario, with the manual's overrides, and then the bundled studies on a
# real one-node SLURM, and compares each with a local build.
# For a throwaway Debian machine, as root: it installs SLURM, and removes it again.
set -euo pipefail
bin=$(cd "$(dirname "$0")/.." && pwd)/.venv/bin
conf=/etc/slurm/slurm.conf
packages=(slurmctld slurmd slurm-client munge)
if [ -e $conf ] || command -v sbatch munged >/dev/null; then
  echo "This machine has a SLURM of its own; use one without." >&2
  exit 2
fi

apt-get update -qq
apt-get install -y -qq --no-install-recommends "${packages[@]}" >/dev/null
"$bin/python" -m pip install --quiet snakemake-executor-plugin-slurm

scratch=$(mktemp -d)
daemons=()
# Left installed, a SLURM that is down would delay every start of Snakemake's plugin.
trap 'kill "${daemons[@]}"; wait; rm -rf "$scratch" $conf; apt-get purge -y -qq "${packages[@]}" >/dev/null' EXIT
mkdir -p "$scratch"/{state,spool} /run/munge
# In the system's folder, since job steps drop SLURM_CONF.
cat >$conf <<CONF
ClusterName=twinsim
SlurmctldHost=$(hostname -s)(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SlurmdParameters=config_overrides
ReturnToService=2
StateSaveLocation=$scratch/state
SlurmdSpoolDir=$scratch/spool
NodeName=$(hostname -s) NodeAddr=127.0.0.1 CPUs=$(nproc) RealMemory=16000
PartitionName=main Nodes=ALL Default=YES State=UP
PartitionName=long Nodes=ALL State=UP
MinJobAge=3600
CONF
for daemon in "munged --foreground --force" "slurmctld -D" "slurmd -D"; do
  $daemon >>"$scratch/daemons.log" 2>&1 &
  daemons+=($!)
  sleep 2
done
timeout 60 srun true || { cat "$scratch/daemons.log"; exit 1; }

on_slurm=(--profile slurm --slurm-no-account --slurm-status-command squeue
  --slurm-init-seconds-before-status-checks 2 --seconds-between-status-checks 2)
overrides=(--config shards=3 --set-threads simulate_python=1 --set-resources simulate_r:runtime=600
  --default-resources mem_mb=3000 slurm_partition=long)

# Usage: same_bytes NAME CONFIG [OPTION ...]
same_bytes() {
  mkdir "$scratch/$1"-{local,cluster}
  (cd "$scratch/$1-local" && "$bin/twinsim" run "$2")
  (cd "$scratch/$1-cluster" && "$bin/twinsim" run "$2" "${on_slurm[@]}" "${@:3}")
  diff --recursive --exclude .work "$scratch/$1"-{local,cluster}/results
  echo "$1: SLURM gave the same bytes as a local run."
}

# Usage: expect_jobs COUNT RULE CORES MEMORY TIME
expect_jobs() {
  found=$(squeue -h --states all -o '%k %C %m %l %P' | grep -c "^rule_$2\S* $3 $4 $5 long$" || true)
  [ "$found" = "$1" ] || { squeue --states all -o '%k %C %m %l %P'; exit 1; }
  echo "$2: $1 jobs, each with $3 cores, $4 and $5."
}

work=$bin/../../benchmarks/work
echo "studies: {one: {python: $work/poisson_each.py, r: $work/poisson_each.R," \
  "grid: {n: 5, theta: 2}, reps: 100000}}" >"$scratch/one.yaml"
same_bytes "one-scenario" "$scratch/one.yaml" "${overrides[@]}"
expect_jobs 3 simulate_python 1 3000M 4:00:00
expect_jobs 3 simulate_r 2 3000M 10:00:00
expect_jobs 1 summarize 1 3000M 1:00:00
same_bytes bundled "$bin/../../config/config.yaml"
