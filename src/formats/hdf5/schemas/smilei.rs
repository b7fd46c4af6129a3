//! Smilei's checkpoints: a file for each rank, in slots that are overwritten in turn.
//!
//! The rules follow the code's source and have met no real file, so none gives an error.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

use itertools::Itertools;

use super::names::numbers_in;
use super::particles::{ParticleSet, Particles};
use super::{Handle, Reading, Schema};
use crate::hdf5::codes;
use crate::{ArrayId, Convention, Finding, Identity, PartOf, Role, Severity, Value, text};

const PATCH_PREFIX: &str = "patch-";
/// A species's group is `species-NN-NAME`.
const SPECIES_PREFIX: &str = "species-";
/// The names of the arrays that have a row for each particle begin so.
const PER_PARTICLE: [&str; 7] = ["Position-", "Momentum-", "Weight", "Charge", "Id", "Chi", "Tau"];
/// The digits of the slot and of the rank in a name.
const WIDTHS: [usize; 2] = [5, 10];

pub struct Smilei;

/// The particles of one species in all patches of a file.
#[derive(Default)]
struct Species {
    count: u64,
    weights: Vec<(ArrayId, f64)>,
    lacks_weights: bool,
}

impl Schema for Smilei {
    fn identify(&self, root: &Handle) -> Option<Identity> {
        let step = root.attributes().count("dump_step")?;
        let part = patches_by_rank(root).map(|ranks| PartOf {
            index: own_rank(root, &ranks).map(|rank| rank as u64),
            count: ranks.len() as u64,
        });
        Some(Identity { time: None, step: Some(step), role: Role::Restart, part })
    }

    fn read(&self, root: &Handle, reading: &mut Reading) {
        reading.describe("Smilei checkpoint");
        if let Some(version) = root.attributes().text("Version") {
            reading.summary.add("version", version);
        }
        if let Some(number) = root.attributes().count("dump_number") {
            reading.summary.add("dump_number", number);
        }
        reading.summary.add("patches", patch_numbers(root).count());
        if reading.is_whole {
            check_patches(root, reading);
        }
        read_particles(root, reading);
    }

    fn convention(&self, file_name: &str) -> Option<Convention> {
        let mut numbers = numbers_in(file_name, "dump-#-#.h5")?;
        numbers.iter().map(ExactSizeIterator::len).eq(WIDTHS).then(|| Convention {
            series: Some("dump-*-*.h5".into()),
            role: Role::Restart,
            cycles: true,
            part: numbers.pop(),
            ..Convention::default()
        })
    }
}

/// The ranks hold consecutive patches.
fn patches_by_rank(root: &Handle) -> Option<Vec<Range<u64>>> {
    let counts = root.get("patch_count")?.counts().filter(|counts| !counts.is_empty())?;
    let mut end = 0u64;
    let next = |count| {
        let start = end;
        end = end.saturating_add(count);
        start..end
    };
    Some(counts.into_iter().map(next).collect())
}

fn patch_numbers(root: &Handle) -> impl Iterator<Item = u64> {
    let patches = root.members(|name| name.starts_with(PATCH_PREFIX));
    patches.filter_map(|patch| patch.name[PATCH_PREFIX.len()..].parse().ok())
}

fn own_rank(root: &Handle, ranks: &[Range<u64>]) -> Option<usize> {
    let first = patch_numbers(root).min()?;
    ranks.iter().position(|patches| patches.contains(&first))
}

fn check_patches(root: &Handle, reading: &mut Reading) -> Option<()> {
    let ranks = patches_by_rank(root)?;
    let found = patch_numbers(root).count() as u64;
    let message = match own_rank(root, &ranks).map(|rank| (rank, &ranks[rank])) {
        Some((rank, own)) if own.end - own.start != found => format!(
            "/patch_count gives rank {rank} {}, but the file has {}",
            text::counted(own.end - own.start, "patch"),
            text::count(found)
        ),
        None if !ranks.iter().any(Range::is_empty) => {
            "the file has none of the patches that /patch_count gives to a rank".into()
        }
        _ => return None,
    };
    let range = reading.header_of(reading.array_at(root, "patch_count")?);
    reading.findings.push(Finding::new(&codes::COUNTS, range, message).severity(Severity::Warning));
    Some(())
}

fn read_particles(root: &Handle, reading: &mut Reading) {
    let mut all = BTreeMap::<String, Species>::new();
    let mut sets = Vec::new();
    // Hard links could make a small file unfold without end.
    let mut seen = HashSet::new();
    for patch in root.members(|name| name.starts_with(PATCH_PREFIX)) {
        if !seen.insert(patch.at.to) {
            continue;
        }
        let groups = patch.members(|name| name.starts_with(SPECIES_PREFIX)).collect_vec();
        if let Some(declared) = patch.attributes().count("species")
            && declared != groups.len() as u64
            && reading.is_whole
        {
            let message =
                format!("/{} counts {declared} species, but has {}", patch.name, groups.len());
            reading.findings.push(Finding::nowhere(&codes::INCOMPLETE, message));
        }
        for group in groups.iter().filter(|group| seen.insert(group.at.to)) {
            let name = group.name.splitn(3, '-').last().unwrap_or_default();
            sets.push(read_group(&patch, group, all.entry(name.into()).or_default(), reading));
        }
    }
    add_summary(all, reading);
    reading.on_demand = Some(Arc::new(Particles(sets)));
}

fn read_group(
    patch: &Handle,
    group: &Handle,
    species: &mut Species,
    reading: &mut Reading,
) -> ParticleSet {
    let members = group.members(|name| PER_PARTICLE.iter().any(|start| name.starts_with(start)));
    let arrays = members.filter_map(|member| reading.array_id(&member)).collect_vec();
    let count = group.attributes().count("partSize").unwrap_or(reading.rows_of(&arrays, 0));
    reading.expect_rows(&arrays, count, "`partSize`", Severity::Warning);
    reading.expect_stored(&arrays);
    species.count = species.count.saturating_add(count);
    match reading.array_at(group, "Weight") {
        Some(id) => species.weights.push((id, 1.0)),
        None => species.lacks_weights |= count > 0,
    }
    if count > 0 && arrays.is_empty() && reading.is_whole {
        let particles = text::counted(count, "particle");
        let message = format!("/{}/{} counts {particles}, but has none", patch.name, group.name);
        reading.findings.push(Finding::nowhere(&codes::INCOMPLETE, message));
    }
    let position = |axis| reading.array_at(group, &format!("Position-{axis}"));
    ParticleSet { arrays, positions: (0..3).map_while(position).collect(), ids: None, cells: None }
}

fn add_summary(all: BTreeMap<String, Species>, reading: &mut Reading) {
    if all.is_empty() {
        return;
    }
    let particles = all.values().map(|species| species.count).fold(0, u64::saturating_add);
    reading.summary.add("particles", particles);
    let values = all.iter().map(|(name, species)| {
        Value::record([("name", name.as_str().into()), ("particles", species.count.into())])
    });
    let words = all.iter().map(|(name, species)| format!("{name} {}", text::count(species.count)));
    reading.summary.add_worded("species", Value::list(values), [text::some_of(words, 8)]);
    if reading.is_whole {
        reading.rules.totals.add("particles", particles as f64, Vec::new());
        for (name, species) in all.into_iter().filter(|(_, species)| !species.lacks_weights) {
            reading.rules.totals.add(format!("weight of {name}"), 0.0, species.weights);
        }
    }
}
