//! The variables that the launcher, or a core without one, starts with.

use std::process::Command;

use super::slurm;

/// Settings of `srun` that would take the ranks' standard streams from us or break up their lines,
/// or that would start the core without the libraries that it has here.
const HARMFUL_SETTINGS: [&str; 10] = [
    "SLURM_STDINMODE",
    "SLURM_STDOUTMODE",
    "SLURM_STDERRMODE",
    "SRUN_INPUT",
    "SRUN_OUTPUT",
    "SRUN_ERROR",
    "SLURM_LABELIO",
    "SLURM_UNBUFFEREDIO",
    "SLURM_EXPORT_ENV",
    "SRUN_EXPORT_ENV",
];

/// Sets up the launcher of so many ranks. `mpirun` needs it too, as it calls `srun` in an allocation.
pub(super) fn for_launcher(command: &mut Command, ranks: usize) {
    remove(command, |name| HARMFUL_SETTINGS.contains(&name));
    // By default srun lets the other ranks wait for a dead one until the time limit.
    command.env("SLURM_KILL_BAD_EXIT", "1");
    // Since Slurm 22.05 srun may not take --cpus-per-task from the job.
    if let Some(processors) = slurm::processors_for_each(ranks)
        && std::env::var_os("SRUN_CPUS_PER_TASK").is_none()
    {
        command.env("SRUN_CPUS_PER_TASK", processors.to_string());
    }
    if slurm::is_in_step() {
        // The new step would otherwise wait for the one that waits for it.
        command.env("SLURM_OVERLAP", "1");
        remove(command, |name| is_of_process_manager(name) || name.starts_with("SLURM_CPU_BIND"));
    }
}

/// Keeps a core without a launcher from taking itself for a task of the step that we run in.
pub(super) fn for_lone_core(command: &mut Command) {
    // Under `mpirun -n 1` the core takes our place as its one rank.
    if slurm::open_mpi_ranks().is_none() {
        remove(command, |name| is_of_process_manager(name) || name.starts_with("SLURM_"));
    }
}

/// Whether a variable tells an MPI library which rank it is and whom to call. `_MCA_` marks a setting.
fn is_of_process_manager(name: &str) -> bool {
    (name.starts_with("PMI_") || name.starts_with("PMIX_")) && !name.starts_with("PMIX_MCA_")
}

fn remove(command: &mut Command, is_unwanted: impl Fn(&str) -> bool) {
    for (name, _) in std::env::vars_os() {
        if name.to_str().is_some_and(&is_unwanted) {
            command.env_remove(name);
        }
    }
}
