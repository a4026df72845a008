#!/usr/bin/env bash
# Runs a Slurm of two nodes in the present folder, until its input ends. Start it in a network
# namespace of its own.
set -eu
here=$PWD host=$(hostname -s)
trap 'kill $(jobs -p); wait' EXIT
mkdir state n1 n2
mungekey -c -k key
munged --force -F --key-file="$here/key" --socket="$here/socket" --pid-file="$here/munge.pid" \
  --seed-file="$here/seed" &
cat >slurm.conf <<END
ClusterName=test
SlurmctldHost=$host(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$here/socket,cred_expire=5
StateSaveLocation=$here/state
SlurmctldPidFile=$here/controller.pid
SlurmdPidFile=$here/%n.pid
SlurmdSpoolDir=$here/%n
TmpFS=$here/%n
ProctrackType=proctrack/linuxproc
KillWait=10
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
NodeName=n[1-2] NodeHostname=$host NodeAddr=127.0.0.1 Port=[17001-17002] CPUs=2
PartitionName=usual Nodes=ALL Default=YES PriorityTier=1
PartitionName=urgent Nodes=ALL PriorityTier=2
END
until [[ -S socket ]]; do sleep .1; done
slurmctld -D &
for node in n1 n2; do slurmd -D -N $node & done
until [[ $(sinfo -h -p usual -t idle -o %D) == 2 ]]; do sleep .2; done
touch ready
cat
scancel --signal=KILL --full --user=root || true
