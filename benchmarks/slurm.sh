#!/usr/bin/env bash
# Builds the bundled studies on a real one-node SLURM, and compares them with a local build.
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
mkdir -p "$scratch"/{state,spool,local,cluster} /run/munge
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
