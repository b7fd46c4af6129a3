# shellcheck shell=bash disable=SC2016,SC2154
# How work reaches the ranks under Slurm. Scripts in single quotes are expanded in the job.

on_threads="so the scan runs on the threads of this node"

test_a_large_scan_goes_to_both_nodes_unasked() {
    large_run run
    SLURM_MPI_TYPE=pmix in_batch_job '$latest --set-aside run' -N2 -n4
    [[ $(<run.out) == run/sedov_0000002.sham ]]
    has run.err "4 ranks on 2 hosts read"
}

test_without_an_mpi_plug_in_it_comes_back_to_threads() {
    large_run run
    in_batch_job '$latest --set-aside run' -N2 -n2
    [[ $(<run.out) == run/sedov_0000002.sham ]]
    has run.err "$on_threads"
    has run.err "--mpi=pmix"
}

test_ranks_that_were_asked_for_fail_with_the_hint_on_plug_ins() {
    exits 2 salloc -N2 -n2 dumpview check --deep --np 2 "$dump"
    has run.err "--mpi=pmix"
    [[ ! -s run.out ]]
}

test_a_file_on_one_nodes_own_disk_comes_back_to_threads() {
    SLURM_MPI_TYPE=pmix in_batch_job 'large_run "$NODE_DISK/run"; $latest "$NODE_DISK/run"' -N2 -n2
    has run.out run/sedov_0000002.sham
    has run.err "rank 1 on n2"
    has run.err "$on_threads"
}

# Starts a step that holds all processors of the job until there is a file `finish`.
simulation='srun bash -c "touch started; eventually test -e finish" & eventually test -e started'

test_beside_a_running_step_it_comes_back_to_threads() {
    large_run run
    SLURM_MPI_TYPE=pmix in_batch_job "$simulation"'
        DUMPVIEW_START_TIMEOUT=2 $latest run
        touch finish; wait $!' -N2 -n2
    [[ $(<run.out) == run/sedov_0000002.sham ]]
    has run.err "did not start the ranks within 2 s"
    has run.err "$on_threads"
}

test_ranks_that_were_asked_for_wait_for_a_running_step_and_say_so() {
    SLURM_MPI_TYPE=pmix in_batch_job "$simulation"'
        { eventually has run.err "waiting for"; touch finish; } &
        DUMPVIEW_START_TIMEOUT=0 dumpview check --deep --np 2 "$dump"' -N2 -n2
    has run.err "--overlap"
    has run.err "2 ranks on 2 hosts read"
}

test_ranks_start_from_a_shell_that_holds_their_processors() {
    type_into 'srun -N2 -n2 --pty bash' 'SLURM_MPI_TYPE=pmix dumpview check --deep --np 2 "$dump"'
    has run.err "2 ranks on 2 hosts read"
    type_into 'srun -N2 -n2 --mpi=pmix --pty bash' 'dumpview check --deep --np 2 "$dump"'
    has run.err "2 ranks on 2 hosts read"
}

# The commands that only the core has, without --np, in the shell that this command opens.
lone_core_works_in() {
    head --bytes=70000 "$samples/hdf5/vortex.h5" >cut.h5
    type_into "$1" 'dumpview repack "$dump" -o repacked.sham --ranks 2 &&
        dumpview concat "$samples"/hdf5/vds_source.h5{,} -o joined.h5 &&
        { dumpview rescue cut.h5 -o rescued.h5; [[ $? == 1 ]]; }'
    dumpview check --deep repacked.sham joined.h5
    dumpview ls rescued.h5
}

test_the_lone_core_works_in_a_shell_of_srun() { lone_core_works_in 'srun -n1 --pty bash'; }
test_the_lone_core_works_in_a_shell_of_salloc() { lone_core_works_in 'salloc -N2 -n2'; }
test_the_lone_core_works_in_a_shell_with_pmix() { lone_core_works_in 'srun -n2 --mpi=pmix --pty bash'; }
test_the_lone_core_works_in_a_shell_with_pmi2() { lone_core_works_in 'srun -n2 --mpi=pmi2 --pty bash'; }

test_separate_copies_are_refused_even_from_such_a_shell() {
    type_into 'srun -n2 --mpi=pmi2 --pty bash' \
        '! srun --overlap -n2 dumpview repack "$dump" -o repacked.sham --ranks 2'
    has run.err "2 separate copies"
    [[ ! -e repacked.sham ]]
}

test_one_node_with_few_processors_keeps_to_threads() {
    large_run run
    SLURM_MPI_TYPE=pmix in_batch_job '$latest run' -N1 -n2 -c4
    has run.err "reading 9.0 GiB on this node"
    lacks run.err " ranks on "
}

test_ranks_use_the_processors_that_they_were_given() {
    dumpview stats --json "$dump" >threads.out
    SLURM_MPI_TYPE=pmix in_batch_job 'dumpview stats --json --np 2 "$dump"' -N2 -n2 -c2
    cmp run.out threads.out
    # The nodes claim more processors than this machine may have.
    if (($(nproc) >= 2)); then has run.err "with 4 threads in all"; fi
    SLURM_MPI_TYPE=pmix in_batch_job 'dumpview stats --json --np 2 "$dump"' -N2 -n2 -c1
    cmp run.out threads.out
    lacks run.err threads
}

test_a_large_file_that_is_no_checkpoint_does_not_count() {
    mkdir run
    cp "$samples"/sedov/* run
    truncate --size=9G run/notes.tar run/notes
    SLURM_MPI_TYPE=pmix in_batch_job '$latest run; dumpview check --deep run
        dumpview check --deep run/notes run/*.sham || [[ $? == 2 ]]' -N2 -n2
    has run.out "4 checkpoints: 4 ok"
    lacks run.err "9.0 GiB"
}

test_settings_of_srun_do_not_redirect_the_answer() {
    dumpview stats --json --blocks "$dump" >threads.out
    local settings
    for settings in 'SLURM_STDOUTMODE=stray SLURM_STDERRMODE=stray SLURM_EXPORT_ENV=NONE' \
        'SLURM_LABELIO=1 SLURM_UNBUFFEREDIO=1'; do
        SLURM_MPI_TYPE=pmix in_batch_job "$settings"' dumpview stats --json --blocks --np 2 "$dump"' -N2 -n2
        cmp run.out threads.out
        [[ ! -e stray ]]
    done
}

test_collective_reads_make_no_file_beside_the_input() {
    mkdir input
    cp "$dump" input
    touch --date=@0 input
    SLURM_MPI_TYPE=pmix in_batch_job 'dumpview check --deep --reads collective --np 2 input
        srun dumpview-mpi check --deep --reads collective input' -N2 -n2
    [[ $(grep -c "2 ranks on 2 hosts read .* collective" run.err) == 2 ]]
    [[ $(stat --format=%Y input) == 0 ]]
}

test_mpirun_works_in_an_allocation() {
    in_batch_job 'dumpview check --deep --np 2 --launcher mpirun "$dump"' -N2 -n2
    has run.err "2 ranks on 2 hosts read"
}
