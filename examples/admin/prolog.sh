#!/bin/bash
# A Slurm prolog that drains a node whose memory is at fault. In slurm.conf: Prolog=/etc/slurm/prolog.sh
MEMSAT=/usr/local/bin/memsat
# Such as: (--baseline /etc/memsat/good)
OPTIONS=()
# Slurm gives a prolog no search path.
export PATH=/usr/local/bin:/usr/bin:/bin

line=$(timeout --signal KILL 4.8 "$MEMSAT" health "${OPTIONS[@]}" 2>&1)
status=$?
[[ $status = 0 && $line = *': healthy: '* ]] || logger --tag memsat -- "status $status: $line"
# Only 3 is a fault. A busy node, a test that took too long or a missing baseline must not cost the job.
[ $status = 3 ] || exit 0
reason=${line#*FAULT: }
# Slurm keeps and shows a reason as one line.
scontrol update NodeName="$SLURMD_NODENAME" State=DRAIN Reason="memsat: ${reason//[[:cntrl:]]/ }"
# A batch job is queued again, and held unless SchedulerParameters has nohold_on_prolog_fail.
exit 1
