//! What the environment says of the batch job and the launcher that this process runs under.

/// Where launchers tell each process how many they started.
const COPY_COUNTS: [&str; 3] = ["OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"];

fn number(variable: &str) -> Option<usize> {
    std::env::var(variable).ok()?.parse().ok()
}

/// How many copies of this process a launcher started, if more than one.
pub fn launched_copies() -> Option<usize> {
    COPY_COUNTS.into_iter().find_map(number).filter(|&copies| copies > 1)
}

pub(super) fn is_in_allocation() -> bool {
    std::env::var_os("SLURM_JOB_ID").is_some_and(|id| !id.is_empty())
}
