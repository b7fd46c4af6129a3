#!/bin/bash
#SBATCH --job-name=chain
#SBATCH --time=24:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
#
# A chain of jobs, each restarting from the newest good checkpoint that the one before it left.
#
#     sbatch [OPTIONS] job-chain.sbatch RUN_FOLDER JOBS
#     scancel ID                       # stops the chain now
#     scontrol update job=ID requeue=0 # lets the present job be its last
#
# The chain is one Slurm job that requeues itself. So it keeps its id and its options, and never runs
# twice at once. Put your code's own command into `simulate`.
set -euo pipefail

# $1 is the run's folder, and $2 the checkpoint to restart from, or empty at the run's beginning.
simulate() {
    srun ./simulation --output "$1" ${2:+--restart "$2"}
}
# The chain ends when so many jobs in a row have left no newer good checkpoint.
fruitless_jobs=2

say() { echo "job-chain: $*" >&2; }
end_chain() { say "the chain ends: $*"; exit 1; }

[[ $# == 2 && $2 =~ ^[1-9][0-9]*$ && -n ${SLURM_JOB_ID:-} ]] ||
    end_chain "usage: sbatch [OPTIONS] job-chain.sbatch RUN_FOLDER JOBS"
run=$1
jobs=$2
job=$((${SLURM_RESTART_COUNT:-0} + 1))

# Each chain keeps a file here, with a line for what each of its jobs began from.
notes=$run/.job-chain
starts=$notes/$SLURM_JOB_ID
mkdir -p "$notes"
touch "$starts"
for other in "$notes"/[0-9]*; do
    # Only a chain that has not begun gives way.
    [[ $other == "$starts" || -s $starts ]] && continue
    queued=${queued:-$(squeue --all --noheader --format=%A)}
    if grep -qx "${other##*/}" <<<"$queued"; then
        rm "$starts"
        end_chain "job ${other##*/} is already at work in $run"
    fi
done

# A run may lack a checkpoint only until it has once restarted from one.
flags=(--set-aside)
[[ -e $notes/has-restarted ]] || flags+=(--allow-none)
restart=$(dumpview latest "${flags[@]}" -- "$run") || end_chain "there is nothing safe to restart from"

start=nothing
if [[ -n $restart ]]; then
    touch "$notes/has-restarted"
    # With its size and time, since some codes write to the same names in turns.
    start=$(find -L "$(realpath -- "$restart")" -type f -printf '%p %s %T@\n' | sort | cksum)
fi
if (($(grep -cxF "$start" "$starts") >= fruitless_jobs)); then
    end_chain "$fruitless_jobs jobs in a row have got no further than ${restart:-the beginning}"
fi
echo "$start" >>"$starts"
say "job $job of $jobs starts from ${restart:-the beginning}"

# At the time limit Slurm sends SIGTERM, which ends the wait, and SIGKILL only some seconds later.
trap : TERM
simulate "$run" "$restart" &
wait $! && status=0 || status=$?
trap '' TERM

if ((job >= jobs)); then
    say "the chain ends: that was its last job"
elif [[ $(squeue --noheader --jobs="$SLURM_JOB_ID" --format=%r) == TimeLimit ]]; then
    scontrol requeue "$SLURM_JOB_ID" || say "the chain ends: Slurm does not requeue this job"
else
    # `Incomplete` leaves a job alone that has been cancelled, or requeued already.
    scontrol requeue Incomplete "$SLURM_JOB_ID" || say "this job does not queue another"
fi
# The simulation may be using its last seconds for a checkpoint.
wait
exit "$status"
