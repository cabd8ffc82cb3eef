#!/bin/bash
# Starts a one-node Slurm and gives the arguments to sbatch, or runs those after `--`. Run it as root in network, UTS and
# PID namespaces of its own, so that it reaches nothing and leaves nothing behind.
set -eu
hostname testhost
ip link set lo up
# Name lookups ask for a configured address other than loopback.
ip link add unused type veth peer name unused2
ip addr add 192.0.2.1/24 dev unused
echo "127.0.0.1 localhost testhost" > hosts
mount --bind hosts /etc/hosts

mkdir state spool
chmod 755 .
head -c 128 /dev/urandom > munge.key
chmod 600 munge.key
munged --force --key-file="$PWD/munge.key" --socket="$PWD/munge.socket" --pid-file="$PWD/munge.pid" \
    --log-file="$PWD/munge.log" --seed-file="$PWD/munge.seed"

export SLURM_CONF=$PWD/slurm.conf
cat > "$SLURM_CONF" <<END
ClusterName=test
SlurmctldHost=testhost(127.0.0.1)
AuthInfo=socket=$PWD/munge.socket
StateSaveLocation=$PWD/state
SlurmdSpoolDir=$PWD/spool
SlurmctldPidFile=$PWD/slurmctld.pid
SlurmdPidFile=$PWD/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/affinity
SelectType=select/cons_tres
MpiDefault=pmi2
SlurmdParameters=config_overrides
NodeName=testhost NodeAddr=127.0.0.1 ${NODE_CPUS:-CPUs=2}
PartitionName=all Nodes=ALL Default=YES
${EXTRA_CONF:-}
END
slurmctld -D > slurmctld.log 2>&1 &
LD_PRELOAD=${NODE_PRELOAD:-} slurmd -D > slurmd.log 2>&1 &
for _ in {1..60}; do
    sinfo --noheader 2> /dev/null | grep -q 'idle ' && break
    sleep 0.5
done
if [ "$1" = -- ]; then
    "${@:2}"
    exit
fi
UCX_TLS=self,sm sbatch --wait --output=job.log "$@" >&2 || tail ./*.log >&2
cat job.log
