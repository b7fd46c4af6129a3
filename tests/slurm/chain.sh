# shellcheck shell=bash disable=SC2154
# assets/job-chain.sbatch, as it is.

# Writes what the simulation does at each start.
plan() {
    printf '%s\n' "$@" >plan
    ln -s "$repository/tests/slurm/simulation" .
}

# Submits a chain of so many jobs in the folder `my run`, with these options of sbatch, and sets `chain`.
submit() {
    chain=$(sbatch --parsable "${@:2}" "$repository/assets/job-chain.sbatch" "my run" "$1")
}

# Waits for the chain's end, and expects its jobs to have started from the dumps with these numbers.
ends_after_starts_from() {
    eventually has_ended "$chain"
    diff <(sed 's/sedov_0*\(.\)\.sham/\1/' starts.out) <(printf '%s\n' "$@")
}

chain_says() { has "slurm-$chain.out" "$1"; }

test_chain_keeps_its_options_and_passes_over_a_cut_checkpoint() {
    plan 'write=0 write=1 cut=2 die' 'write=2' 'write=3'
    submit 3 -N2 --ntasks=8 --partition=second --job-name=mine
    ends_after_starts_from nothing 1 2
    [[ $(sort -u options.out) == "2 8 second mine" && -e "my run/set-aside/sedov_0000002.sham" ]]
    job_has "$chain" JobState=COMPLETED
    chain_says "job 1 of 3 starts from the beginning"
}

test_chain_goes_on_after_the_time_limit() {
    plan 'write=0 last=1' 'write=2'
    submit 2
    eventually test -e hanging.1
    # Slurm looks at the limits every 30 seconds, and the shortest is a minute.
    scontrol update job="$chain" EndTime=now+5
    eventually chain_says "DUE TO TIME LIMIT"
    ends_after_starts_from nothing 1
}

test_chain_that_is_requeued_runs_one_job_at_a_time() {
    plan 'write=0 hang' 'write=1' 'write=2'
    submit 3
    eventually test -e hanging.1
    scontrol requeue "$chain"
    ends_after_starts_from nothing 0 1
}

test_chain_begins_again_if_its_first_job_left_no_checkpoint() {
    plan 'log die' 'write=0' 'write=1'
    submit 3
    ends_after_starts_from nothing nothing 0
}

test_chain_ends_when_it_makes_no_progress() {
    plan 'write=0' 'cut=1 die' 'die' 'write=1'
    submit 9
    ends_after_starts_from nothing 0 0
    chain_says "2 jobs in a row have got no further than my run/sedov_0000000.sham"
    job_has "$chain" JobState=FAILED
}

test_chain_ends_when_it_never_gets_to_a_checkpoint() {
    plan die die die
    submit 9
    ends_after_starts_from nothing nothing
    chain_says "no further than the beginning"
}

test_chain_ends_without_a_good_checkpoint() {
    plan 'cut=0 die' 'write=0'
    submit 9
    ends_after_starts_from nothing
    chain_says "nothing safe to restart from"
}

test_chain_does_not_begin_again_when_its_checkpoints_have_vanished() {
    plan 'write=0' 'die' 'write=0'
    submit 2
    ends_after_starts_from nothing 0
    rm "my run"/sedov_*
    submit 2
    ends_after_starts_from nothing 0
    chain_says "nothing safe to restart from"
}

test_chain_stops_at_scancel() {
    plan 'write=0 hang' 'write=1'
    submit 9
    eventually test -e hanging.1
    scancel "$chain"
    ends_after_starts_from nothing
    job_has "$chain" JobState=CANCELLED
}

test_chain_can_be_told_to_end_with_its_present_job() {
    plan 'write=0 hang' 'write=1'
    submit 9
    eventually test -e hanging.1
    scontrol update job="$chain" requeue=0
    scancel --signal=KILL "$chain.0"
    ends_after_starts_from nothing
}

test_chain_leaves_a_folder_to_the_chain_that_has_it() {
    plan 'write=0 hang' 'write=1'
    submit 2
    local first=$chain
    eventually test -e hanging.1
    submit 2
    ends_after_starts_from nothing
    chain_says "job $first is already at work"
    chain=$first
    scancel --signal=KILL "$chain.0"
    ends_after_starts_from nothing 0
}
