#!/bin/bash
# cut_short.sh COUNT LAUNCHER...: runs one two-rank job to its end, and cuts COUNT more short, in several ways.
# Prints the files and shared memory that they leave. Run it in PID, mount and IPC namespaces of its own.
set -u
count=$1
shift
mkdir temporary
export TMPDIR=$PWD/temporary UCX_TLS=self,sm
# Through hwloc, MPI would load PoCL, whose compiler catches the first SIGABRT.
export HWLOC_COMPONENTS=-opencl
# Open MPI's own handler deadlocks if the signal comes during malloc.
export OMPI_MCA_opal_signal=
mount -t tmpfs none /dev/shm
check=(memsat check --reference reference --bytes 1MB --out)

"$@" "${check[@]}" whole -- ./jacobi_mpi 200 2000 >&2

ways=("pkill -SEGV -o -x jacobi_mpi" "pkill -ABRT -n -x jacobi_mpi" "pkill -KILL -x jacobi_mpi")
ways+=("to_launcher TERM" "to_launcher INT" "to_launcher KILL")
if [ "$1" = srun ]; then
    ways+=("scancel --me" "scancel --me --signal=KILL")
fi
to_launcher() {
    kill "-$1" "$launcher"
    # srun ends its job only on a second Ctrl-C.
    [ "$1" != INT ] || { sleep 0.2 && kill -INT "$launcher"; }
}
running() {
    pgrep --count --runstates R,S,D -x "$1"
}

# With job control, a background job does not ignore SIGINT.
set -m
for ((job = 0; job < count; job++)); do
    "$@" "${check[@]}" "job$job" -- ./jacobi_mpi 200 100000000 >&2 &
    launcher=$!
    until [ "$(running jacobi_mpi)" = 2 ]; do sleep 0.02; done
    sleep "0.$((job % 7))"
    ${ways[job % ${#ways[@]}]}
    until [ "$(running 'jacobi_mpi|memsat|watch')" = 0 ]; do sleep 0.05; done
    # Open MPI's launcher now and then deadlocks after its ranks have gone.
    timeout 60 tail --pid=$launcher --sleep-interval=0.05 --follow /dev/null || kill -KILL $launcher
    wait $launcher
done 2> jobs.log
find /dev/shm temporary -mindepth 1 -maxdepth 1
tail -n +2 /proc/sysvipc/shm
