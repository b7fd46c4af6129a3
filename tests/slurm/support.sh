# shellcheck shell=bash
# What the Slurm tests share. A test is a function named test_*, and fails with any of its commands.

samples=${repository:?}/assets/samples
dump=$samples/sph_4ranks.sham
# On a busy machine ranks start late. The tests of that limit set their own.
export DUMPVIEW_START_TIMEOUT=1000

# Waits until a command succeeds.
eventually() { until "$@"; do sleep 0.2; done; }

# Whether a file has this text.
has() { grep -qsF -- "$2" "$1"; }

lacks() { [[ -e $1 ]] && ! has "$@"; }

# Runs a command into run.out and run.err, and expects this exit code.
exits() {
    local status=0
    "${@:2}" >run.out 2>run.err || status=$?
    ((status == $1)) || { echo "exit $status instead of $1: ${*:2}"; return 1; }
}

# Runs a script as a batch job with these options of sbatch, into run.out and run.err, and expects
# it to succeed.
in_batch_job() {
    local id
    id=$(sbatch --parsable --output=run.out --error=run.err "${@:2}" <<<"#!/bin/bash -e
$1")
    eventually has_ended "$id"
    job_has "$id" JobState=COMPLETED
}

has_ended() {
    local queued
    queued=$(squeue --noheader --format=%A)
    [[ $'\n'$queued$'\n' != *$'\n'$1$'\n'* ]]
}

job_has() { [[ " $(scontrol --oneliner show job "$1") " == *" $2 "* ]]; }

# Types a command into the shell that another command opens on a terminal, and expects it to succeed.
type_into() {
    rm -f status
    script --quiet --command "$1" /dev/null >terminal.out \
        <<<"{ $2; } >run.out 2>run.err; echo \$? >status; exit"
    [[ $(<status) == 0 ]]
}

# Makes a folder with a small checkpoint and a newer one of 9 GiB, which `$latest` accepts and takes
# no time over: nothing refers to most of it.
large_run() {
    mkdir -p "$1"
    cp "$samples"/sedov/sedov_000000[12].* "$1"
    truncate --size=9G "$1/sedov_0000002.sham"
}
latest='dumpview latest --ignore shamrock.stray_bytes'
export samples dump latest
export -f large_run eventually has
