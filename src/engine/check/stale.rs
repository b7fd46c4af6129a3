//! Sources that are left from another time than their master's.

use std::collections::HashSet;

use dumpview_formats::{FileId, Finding, codes, text};
use itertools::Itertools;

use crate::evidence::without_numbers;
use crate::sources::{MAIN, Sources};

/// A file that the master names itself, and that states a time.
struct Timed<'a> {
    file: FileId,
    time: f64,
    agrees: bool,
    /// The master's arrays and links that name it.
    paths: &'a [String],
}

impl Timed<'_> {
    /// What it is for, in a form that other ranks and other steps share.
    fn roles(&self) -> impl Iterator<Item = String> {
        self.paths.iter().map(|path| without_numbers(path))
    }
}

fn timed(sources: &Sources) -> Vec<Timed<'_>> {
    let uses = sources.main().uses.iter().filter_map(|(&file, paths)| {
        let time = sources.trails.get(&file)?.time?;
        Some(Timed { file, time, agrees: is_same_time(time, sources.main().time?), paths })
    });
    uses.collect()
}

/// One of the two may have been stored in single precision.
fn is_same_time(a: f64, b: f64) -> bool {
    a == b || f64::from(a as f32) == b || a == f64::from(b as f32)
}

fn agreeing_roles(all: &[Timed]) -> HashSet<String> {
    all.iter().filter(|source| source.agrees).flat_map(Timed::roles).collect()
}

pub(super) fn findings(sources: &Sources, previous: Option<&Sources>) -> Vec<Finding> {
    let Some(time) = sources.main().time else { return Vec::new() };
    let earlier_files = previous
        .into_iter()
        .flat_map(|previous| previous.files.others().into_iter().chain([previous.files.get(MAIN)]));
    let shared: HashSet<_> = earlier_files.map(|found| found.key).collect();
    let all = timed(sources);
    let is_odd = |it: &&Timed| !it.agrees && !shared.contains(&sources.files.get(it.file).key);
    let odd = all.iter().filter(is_odd).collect_vec();
    // A master that joins the steps of a run has sources of many times, and few of its own.
    let other_times = odd.iter().map(|source| source.time.to_bits()).unique().count();
    let is_of_one_time = all.iter().filter(|source| source.agrees).count() >= other_times;
    let agreeing = agreeing_roles(&all);
    let agreed = previous.map(|previous| agreeing_roles(&timed(previous))).unwrap_or_default();

    let judge = |source: &Timed| {
        // With no predecessor to share it, a file of time 0 and of a purpose of its own is static.
        let is_static = source.time == 0.0 && !source.roles().any(|it| agreeing.contains(&it));
        let evidence = if is_of_one_time && !is_static {
            "its other sources agree with it"
        } else if source.roles().any(|role| agreed.contains(&role)) {
            "in the previous checkpoint they agree"
        } else {
            return None;
        };
        let path = sources.files.get(source.file).path;
        let (found, time) = (text::float(source.time), text::float(time));
        let message = format!(
            "its source {} has the time {found}, but this file has {time}; {evidence}",
            path.display()
        );
        let lost = format!("that part of {}", text::some_of(source.paths, 3));
        let finding = Finding::nowhere(&codes::SOURCE_STALE, message).hitting(source.paths);
        Some(finding.losing(lost).in_file(&path))
    };
    odd.into_iter().filter_map(judge).collect()
}
