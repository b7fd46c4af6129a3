//! Putting the snapshots of a series in order.

use dumpview_formats::Role;
use itertools::Itertools;

use super::latest::orphans_beside;
use super::naming::{Group, Name};
use super::{Checkpoint, Series};

impl Series {
    /// Orders by simulated time. A snapshot without one follows its predecessor by name; if its
    /// name is one that is reused in turns, it may be the newest, and so goes last.
    pub(super) fn of(group: Group) -> Self {
        let format = group.checkpoints[0].first().format;
        let convention = |checkpoint: &Checkpoint| format.convention(&checkpoint.first().name());
        let cycles = |checkpoint: &Checkpoint| {
            convention(checkpoint).is_some_and(|convention| convention.cycles)
        };
        let named = group
            .checkpoints
            .into_iter()
            .map(|checkpoint| (Name::of_member(checkpoint.first()), checkpoint));

        let mut last_moment = (f64::NEG_INFINITY, None);
        let placed = named.sorted_by(|(a, _), (b, _)| a.natural_order(b)).enumerate().map(
            |(rank, (_, checkpoint))| {
                let dated = checkpoint.time().map(|time| (time, checkpoint.first().identity.step));
                if cycles(&checkpoint) {
                    return (dated.unwrap_or((f64::INFINITY, None)), None, checkpoint);
                }
                last_moment = dated.unwrap_or(last_moment);
                (last_moment, Some(rank), checkpoint)
            },
        );
        let placed = placed
            .sorted_by(|(a, ..), (b, ..)| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)))
            .collect_vec();
        let ranked = placed
            .iter()
            .enumerate()
            .filter_map(|(position, (_, rank, _))| Some(((*rank)?, position)));
        let by_name = ranked.sorted_unstable().map(|(_, position)| position).collect_vec();
        let checkpoints = placed.into_iter().map(|(.., checkpoint)| checkpoint).collect_vec();

        let stated =
            checkpoints.iter().map(|checkpoint| checkpoint.first().identity.role).collect_vec();
        let named_role =
            convention(&checkpoints[0]).map_or(Role::Unknown, |convention| convention.role);
        let role = [Role::Restart, Role::Output]
            .into_iter()
            .find(|role| stated.contains(role))
            .unwrap_or(named_role);
        Series {
            orphans: orphans_beside(&checkpoints),
            pattern: group.pattern,
            format,
            role,
            is_numbered: group.is_numbered,
            checkpoints,
            ranks: by_name.iter().copied().zip(0..).collect(),
            by_name,
        }
    }

    /// The positions of the snapshots whose names come before this one's, and of those after it.
    pub(super) fn around_by_name(&self, position: usize) -> (&[usize], &[usize]) {
        match self.ranks.get(&position) {
            Some(&rank) => (&self.by_name[..rank], &self.by_name[rank + 1..]),
            None => (&[], &[]),
        }
    }
}
