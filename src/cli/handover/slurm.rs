//! What the environment says of the batch job and the launcher that this process runs under.

/// Where launchers tell each process how many they started.
const COPY_COUNTS: [&str; 3] = ["OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"];
/// The steps of a batch script and of `salloc`'s shell are numbered from here up.
const FIRST_SPECIAL_STEP: usize = 0xffff_fff0;

fn number(variable: &str) -> Option<usize> {
    std::env::var(variable).ok()?.parse().ok()
}

/// How many copies of this process a launcher started, if more than one.
pub fn launched_copies() -> Option<usize> {
    // Of the tasks of `srun --pty bash`, only one is a shell that anybody types into.
    let is_typed = number("SLURM_PTY_PORT").is_some();
    let counts = &COPY_COUNTS[..COPY_COUNTS.len() - usize::from(is_typed)];
    counts.iter().copied().find_map(number).filter(|&copies| copies > 1)
}

pub(super) fn is_in_allocation() -> bool {
    std::env::var_os("SLURM_JOB_ID").is_some_and(|id| !id.is_empty())
}

/// The tasks of this allocation, if there are several and `srun` could start them now. Within a
/// job step it would wait for that very step to end.
pub(super) fn free_tasks() -> Option<usize> {
    let is_in_step = number("SLURM_STEP_ID").is_some_and(|step| step < FIRST_SPECIAL_STEP);
    let are_free = is_in_allocation() && !is_in_step && launched_copies().is_none();
    let tasks = number("SLURM_NTASKS").or_else(|| number("SLURM_JOB_NUM_NODES"))?;
    (are_free && tasks > 1).then_some(tasks)
}
