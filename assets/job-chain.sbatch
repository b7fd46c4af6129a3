#!/bin/bash
#SBATCH --job-name=chain
#SBATCH --time=24:00:00
#
# A chain of jobs, each restarting from the newest good checkpoint that the one before it left.
#
#     sbatch job-chain.sbatch RUN_FOLDER JOBS
#
# Replace the last line with your code's own command.
set -euo pipefail

run=$1
jobs_left=$2

restart_flags=()
if [ -d "$run" ]; then
    # With no good checkpoint the chain ends here, before the next job is queued.
    restart=$(dumpview latest --set-aside "$run") || exit 1
    restart_flags=(--restart "$restart")
else
    mkdir -p "$run"
fi

if [ "$jobs_left" -gt 1 ]; then
    # Slurm runs a spooled copy of this script, which sbatch can submit again like the original.
    sbatch --dependency="afterany:$SLURM_JOB_ID" "$0" "$run" $((jobs_left - 1))
fi

srun ./simulation --output "$run" ${restart_flags[@]+"${restart_flags[@]}"}
