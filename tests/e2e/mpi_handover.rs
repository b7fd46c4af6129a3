//! `dumpview` starting the MPI core: launchers, versions, Slurm, signals.

use crate::mpi_support::Core;
use crate::support::{Run, sample};

#[test]
fn the_core_runs_under_mpirun_and_without_a_launcher() {
    let Some(core) = Core::find() else { return };
    for mut command in [core.under_mpirun(2), core.program(&core.binary)] {
        let run = Run::of(command.args(["check", "--json"]).arg(sample("sph_4ranks.sham")));
        assert_eq!(run.exits(0).object()["verdict"], "ok");
    }
}
