#!/usr/bin/env bash
# Runs a command beside a one-node Slurm, in network and process namespaces of its own.
# It needs root, and Debian's slurm-wlm, munge and iproute2. Nothing outlives it or is reachable from outside.
set -euo pipefail

if [[ -z "${SLURM_TEST_FOLDER:-}" ]]; then
    SLURM_TEST_FOLDER=$(mktemp -d)
    export SLURM_TEST_FOLDER
    trap 'rm -rf "$SLURM_TEST_FOLDER"' EXIT
    unshare --net --uts --pid --fork --mount-proc --kill-child "$0" "$@"
    exit
fi

folder=$SLURM_TEST_FOLDER
chmod 755 "$folder"
hostname localhost
ip link set lo up
# With no address but 127.0.0.1, getaddrinfo resolves nothing for Slurm.
ip address add 192.0.2.1/32 dev lo

mungekey --create --keyfile "$folder/munge.key"
munged --force --key-file "$folder/munge.key" --socket "$folder/munge.socket" --pid-file "$folder/munge.pid" \
    --log-file "$folder/munge.log" --seed-file "$folder/munge.seed"

export SLURM_CONF=$folder/slurm.conf
cat > "$SLURM_CONF" <<CONF
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$folder/munge.socket,cred_expire=10
StateSaveLocation=$folder/state
SlurmdSpoolDir=$folder/spool
SlurmctldPidFile=$folder/slurmctld.pid
SlurmdPidFile=$folder/slurmd.pid
SlurmctldLogFile=$folder/slurmctld.log
SlurmdLogFile=$folder/slurmd.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
KillWait=5
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=sched_interval=2,batch_sched_delay=0
SlurmdParameters=config_overrides
NodeName=localhost NodeAddr=127.0.0.1 CPUs=4 RealMemory=8000
PartitionName=main Nodes=ALL Default=YES MaxTime=2:00:00 State=UP
CONF
slurmctld
slurmd
for _ in $(seq 60); do
    [[ $(sinfo --noheader --format=%T) == idle ]] && break
    sleep 0.5
done
"$@"
