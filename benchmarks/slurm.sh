#!/usr/bin/env bash
# Builds the bundled studies on a real one-node SLURM, and compares them with a local build.
# For a throwaway Debian machine, as root: it installs SLURM and writes /etc/slurm/slurm.conf.
set -euo pipefail
bin=$(cd "$(dirname "$0")/.." && pwd)/.venv/bin
conf=/etc/slurm/slurm.conf
mark="# written by twinsim's benchmarks/slurm.sh"
if [ -e $conf ] && ! grep -qF "$mark" $conf; then
  echo "$conf is another cluster's; use a machine without SLURM." >&2
  exit 2
fi

if ! command -v slurmctld >/dev/null; then
  apt-get update -qq
  apt-get install -y -qq --no-install-recommends slurmctld slurmd slurm-client munge >/dev/null
fi
"$bin/python" -m pip install --quiet snakemake-executor-plugin-slurm

scratch=$(mktemp -d)
daemons=()
trap 'kill "${daemons[@]}"; wait; rm -rf "$scratch"' EXIT
mkdir -p "$scratch"/{state,spool,local,cluster} /run/munge
# In the system's folder, since job steps drop SLURM_CONF.
cat >$conf <<CONF
$mark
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
CONF
for daemon in "munged --foreground --force" "slurmctld -D" "slurmd -D"; do
  $daemon >>"$scratch/daemons.log" 2>&1 &
  daemons+=($!)
  sleep 2
done
timeout 60 srun true || { cat "$scratch/daemons.log"; exit 1; }

(cd "$scratch/local" && "$bin/twinsim" run)
(cd "$scratch/cluster" && "$bin/twinsim" run --profile slurm --slurm-no-account \
  --slurm-status-command squeue --slurm-init-seconds-before-status-checks 2 \
  --seconds-between-status-checks 2)
diff --recursive --exclude .work "$scratch/local/results" "$scratch/cluster/results"
echo "SLURM gave the same bytes as a local run."
