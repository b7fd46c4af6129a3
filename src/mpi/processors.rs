//! How many threads a rank has room for.

use dumpview_cli::handover::processors_on_node;
use dumpview_engine::work::Threads;
use itertools::Itertools;

use crate::world::World;

/// This rank's share of the processors that it may run on, and of those that Slurm has given to the
/// ranks of its node; collective.
pub fn given(world: World) -> usize {
    let places = world.gather((world.host(), allowed_processors()));
    let neighbours = world.broadcast(|| {
        let on_host = places.iter().map(|(host, _)| host).counts();
        let in_place = places.iter().counts();
        places.iter().map(|place| (on_host[&place.0], in_place[place])).collect_vec()
    });
    let (on_host, in_place) = neighbours[world.rank()];
    let usable = std::thread::available_parallelism().map_or(1, usize::from) / in_place;
    let granted = processors_on_node().map_or(usize::MAX, |processors| processors / on_host);
    usable.min(granted).clamp(1, Threads::DEFAULT_LIMIT)
}

/// The kernel's list of the processors that this process is bound to.
fn allowed_processors() -> Option<String> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    status.lines().find_map(|line| line.strip_prefix("Cpus_allowed_list:")).map(Into::into)
}
