//! What the environment says of the batch job and the launcher that this process runs under.

use std::fs::File;

/// The steps of a batch script and of `salloc`'s shell are numbered from here up.
const FIRST_SPECIAL_STEP: usize = 0xffff_fff0;

fn number(variable: &str) -> Option<usize> {
    std::env::var(variable).ok()?.parse().ok()
}

/// How many copies of this process a launcher started, if more than one.
pub fn launched_copies() -> Option<usize> {
    let step_tasks = number("SLURM_STEP_NUM_TASKS");
    // Of the tasks of `srun --pty bash`, only one is a shell that anybody types into. The tasks of
    // an `srun` typed there inherit the port, but have no terminal.
    let is_typed = number("SLURM_PTY_PORT").is_some() && File::open("/dev/tty").is_ok();
    let counts = [number("PMI_SIZE"), step_tasks].into_iter().flatten();
    let mut copies = counts.filter(|&count| !is_typed || Some(count) != step_tasks);
    open_mpi_ranks().or_else(|| copies.next()).filter(|&copies| copies > 1)
}

/// How many processes Open MPI's `mpirun` started, if this is one of them.
pub(super) fn open_mpi_ranks() -> Option<usize> {
    number("OMPI_COMM_WORLD_SIZE")
}

pub(super) fn is_in_allocation() -> bool {
    std::env::var_os("SLURM_JOB_ID").is_some_and(|id| !id.is_empty())
}

/// Whether this process belongs to a job step, which holds processors of the allocation.
pub(super) fn is_in_step() -> bool {
    number("SLURM_STEP_ID").is_some_and(|step| step < FIRST_SPECIAL_STEP)
}

/// How many processors of this node Slurm has given to the job, or to this step of it.
pub fn processors_on_node() -> Option<usize> {
    number("SLURM_CPUS_ON_NODE")
}

fn nodes() -> Option<usize> {
    number("SLURM_JOB_NUM_NODES")
}

fn tasks() -> Option<usize> {
    number("SLURM_NTASKS").or_else(nodes)
}

/// The processors that the job asked for with each task, if it has room for so many such tasks.
pub(super) fn processors_for_each(ranks: usize) -> Option<usize> {
    number("SLURM_CPUS_PER_TASK").filter(|_| tasks().is_some_and(|tasks| ranks <= tasks))
}

/// The tasks of this allocation, if they have more to read with than so many threads of this
/// process, and no step around this process holds them.
pub(super) fn free_tasks(threads: usize) -> Option<usize> {
    let are_free = is_in_allocation() && !is_in_step() && launched_copies().is_none();
    let threads_suffice =
        nodes() == Some(1) && processors_on_node().is_some_and(|processors| processors <= threads);
    tasks().filter(|&tasks| tasks > 1 && are_free && !threads_suffice)
}
