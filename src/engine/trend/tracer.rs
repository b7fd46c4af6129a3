//! Measuring the checkpoints of a series while they are checked.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use dumpview_formats::values::Profile;
use dumpview_formats::{Array, ArrayId, Iterations, Layout, Severity, codes};
use itertools::Itertools;

use super::point::{Figures, Holder};
use super::{Point, Reading, steps};
use crate::scan::{Axes, Detail, Runner};
use crate::select::fits;
use crate::series::{Moment, Series, SeriesChecker, SetReport};
use crate::work::{Threads, WorkError};
use crate::{ArrayStats, CheckOptions, Depth, OpenOptions, Purpose, Report, Request, Verdict};
use crate::{check, stats_along};

/// A last axis that is longer than this is one of space. It is the size of a tensor.
const MOST_COMPONENTS: u64 = 9;
/// Of the components that a code's mesh names.
const MOST_NAMED_COMPONENTS: u64 = 256;
/// Below this size, opening a file and concluding its check would leave threads idle too often, so
/// checkpoints are measured side by side.
const LARGE: u64 = 256 << 20;
/// Results are delivered after so many checkpoints for each thread, or so many bytes.
const BATCH_PER_THREAD: u64 = 8;
const BYTES_PER_THREAD: u64 = 2 * LARGE;

/// Measures checkpoints. It keeps the last one open, as the next is compared with it.
pub struct Tracer {
    opening: OpenOptions,
    options: CheckOptions,
    names: Vec<String>,
    checker: SeriesChecker,
}

/// What one checkpoint yields.
pub struct Traced {
    /// Its check.
    pub report: SetReport,
    /// One, or one for each of its iterations.
    pub points: Vec<Point>,
}

impl Tracer {
    /// A tracer of all arrays that fit one of these names, or of all without a name. At the quick
    /// depth it reads only those, and has no totals.
    pub fn new(opening: &OpenOptions, options: &CheckOptions, names: &[String]) -> Self {
        let checker = SeriesChecker::new(opening);
        Tracer { opening: opening.clone(), options: options.clone(), names: names.into(), checker }
    }

    /// Whether a name takes an array.
    pub fn takes(name: &str, layout: &Layout, id: ArrayId) -> bool {
        fits(name, &layout.arrays[id].path) || variable_of(layout, id) == Some(name)
    }

    /// Checks and measures the checkpoint at a position. The runner's control cancels it.
    pub fn trace(
        &mut self,
        series: &Series,
        position: usize,
        runner: &dyn Runner,
    ) -> Result<Traced, WorkError> {
        let mut shares: Vec<Share> = Vec::new();
        let report = self.checker.check(series, position, &self.options, runner, |request| {
            measure(request, &self.names, runner, &mut shares)
        })?;
        // Without one of its parts, an array would seem to have lost its extremes.
        let lacks_parts = report.unopened().next().is_some()
            || report.reports().any(|file| {
                let mut findings = file.findings.iter();
                file.mishap.is_some() || findings.any(|it| *it.code == codes::MISSING_PARTS)
            });
        let has_iterations = shares.len() > 1;
        shares.resize_with(shares.len().max(1), Share::default);
        let of_set = report.reports().flat_map(|file| &file.findings);
        let of_set = of_set.filter(|it| {
            it.code.basis == dumpview_formats::Basis::Series && *it.code != codes::PART_FAILED
        });
        let floor =
            of_set.map(|finding| Verdict::of(finding.severity)).max().unwrap_or(Verdict::Ok);
        let point = |(nth, mut share): (usize, Share)| {
            share.readings.iter_mut().for_each(|reading| reading.is_whole &= !lacks_parts);
            Point {
                path: report.path.clone(),
                checkpoint: position,
                is_of_parts: report.parts.len() > 1,
                iteration: has_iterations.then_some(nth),
                moment: if has_iterations { share.moment } else { report.moment() },
                verdict: share
                    .verdict
                    .filter(|_| has_iterations)
                    .map_or(report.verdict(), |own| own.max(floor)),
                readings: share.readings,
                totals: report.totals().filter(|_| !has_iterations).unwrap_or_default().into(),
            }
        };
        let points = shares.into_iter().enumerate().map(point).collect();
        Ok(Traced { report, points })
    }

    /// The same for each checkpoint that was asked for, oldest first. Small ones go side by side.
    pub fn trace_all(
        &mut self,
        series: &Series,
        runner: &dyn Runner,
        mut deliver: impl FnMut(Traced),
    ) -> Result<(), WorkError> {
        let threads = runner.threads();
        let size = |&position: &usize| series.checkpoints[position].part_size();
        let is_small = |position| runner.yields_small_files() && size(position) < LARGE;
        let positions = series.checkpoints.iter().positions(|it| it.is_candidate).collect_vec();
        let largest = positions.iter().map(size).fold(1, u64::max);
        let per_thread = (BYTES_PER_THREAD / largest).clamp(1, BATCH_PER_THREAD);
        for batch in positions.chunks(per_thread as usize * threads.count) {
            if batch.len() == 1 || !batch.iter().all(is_small) {
                for &position in batch {
                    deliver(self.trace(series, position, runner)?);
                }
                continue;
            }
            // Each thread takes neighbours, so that it has each one's predecessor open.
            let shares = batch.chunks(batch.len().div_ceil(threads.count));
            let own_threads = Threads { count: threads.count / shares.len(), ..threads.clone() };
            let traced = threads.map(shares, |own| {
                let mut tracer = Tracer::new(&self.opening, &self.options, &self.names);
                own.iter()
                    .map(|&position| tracer.trace(series, position, &own_threads))
                    .collect_vec()
            });
            for traced in traced.into_iter().flatten() {
                deliver(traced?);
            }
        }
        Ok(())
    }
}

/// What the parts so far have of one point.
#[derive(Default)]
struct Share {
    moment: Moment,
    verdict: Option<Verdict>,
    readings: Vec<Reading>,
    by_path: HashMap<Arc<str>, usize>,
}

impl Share {
    fn add(&mut self, reading: Reading) {
        let nth = *self.by_path.entry(reading.path.clone()).or_insert(self.readings.len());
        match self.readings.get_mut(nth) {
            Some(known) => known.merge(&reading),
            None => self.readings.push(reading),
        }
    }
}

/// Checks one file, and adds its arrays to the shares of its iterations.
fn measure(
    request: Request,
    names: &[String],
    runner: &dyn Runner,
    shares: &mut Vec<Share>,
) -> Result<Report, WorkError> {
    let (file, layout) = (request.file, &request.file.layout);
    // A bug in working them out has become part of the report by the time that it matters.
    let known = crate::work::contain(|| layout.iterations()).ok();
    let named = known.filter(|it| it.list.is_empty()).and_then(|_| steps::by_name(layout));
    let none = Iterations::default();
    let iterations = named.as_ref().or(known).unwrap_or(&none);
    let is_divided = iterations.list.len() > 1;
    let by_row: HashSet<_> = iterations.shared_arrays.iter().filter(|_| is_divided).collect();

    let is_chosen = |&id: &ArrayId| {
        layout.arrays[id].element.number().is_some()
            && (names.is_empty() || names.iter().any(|name| Tracer::takes(name, layout, id)))
    };
    let chosen = (0..layout.arrays.len()).filter(is_chosen).collect_vec();
    let axis = |id| if by_row.contains(&id) { Some(0) } else { component_axis(layout, id) };
    let axes: Axes = chosen.iter().filter_map(|&id| Some((id, axis(id)?))).collect();
    let Request { previous, previous_on_demand, is_part, options, .. } = request;
    let previous_on_demand: Option<&dyn Fn() -> _> = Some(&|| previous_on_demand?());
    let purpose = Purpose::Trend(&axes);
    let checked =
        check(Request { file, previous, previous_on_demand, is_part, options, purpose }, runner)?;
    let mut report = checked.report;
    let mut found = checked.measures.stats;
    found.retain(|it| chosen.binary_search(&it.array).is_ok());
    let is_unread = |&&id: &&ArrayId| {
        request.options.depth == Depth::Quick || layout.arrays[id].mapped().is_some()
    };
    let unread = chosen.iter().filter(is_unread).copied().collect_vec();
    if !unread.is_empty() {
        found.extend(stats_along(file, &unread, &axes, Detail::Arrays, runner)?.0.iter());
        found.sort_by_key(|it| it.array);
        if report.mishap.is_none() && layout.disturbance().is_some() {
            report.leave_unchecked("the file changed or failed while it was being read".into());
        }
    }

    let mut judged = report.clone();
    judged.judge_among(iterations, &layout.arrays);
    shares.resize_with(shares.len().max(iterations.list.len()).max(1), Share::default);
    for (share, iteration) in shares.iter_mut().zip(&judged.iterations) {
        share.moment = Moment { time: iteration.time, step: iteration.step };
        share.verdict = share.verdict.max(Some(iteration.verdict));
    }
    let homes = iterations.list.iter().enumerate();
    let homes: HashMap<_, _> =
        homes.flat_map(|(nth, it)| it.arrays.iter().map(move |&id| (id, nth))).collect();
    let reader = Readings::new(layout);
    for found in &found {
        let whole = Profile { stats: found.stats, places: found.places };
        match homes.get(&found.array) {
            _ if by_row.contains(&found.array) => {
                for (share, row) in shares.iter_mut().zip(&found.slices) {
                    let missing = u128::from(layout.arrays[found.array].row_len())
                        .saturating_sub(row.stats.count);
                    share.add(reader.of(found, "", *row, &[], missing));
                }
            }
            Some(&nth) => {
                let prefix = &iterations.list[nth].prefix;
                shares[nth].add(reader.of(found, prefix, whole, &found.slices, found.missing));
            }
            None if is_divided => {}
            None => shares[0].add(reader.of(found, "", whole, &found.slices, found.missing)),
        }
    }
    Ok(report)
}

/// The axis along which an array has a few components, where its shape is unlikely to be a grid's.
fn component_axis(layout: &Layout, id: ArrayId) -> Option<usize> {
    let (array, axis) = (&layout.arrays[id], layout.component_axis(id)?);
    let (count, is_last) = (array.shape[axis], axis + 1 == array.shape.len());
    let most = match array.shape.len() {
        _ if !is_last => MOST_NAMED_COMPONENTS,
        // These are the eight cells of a block, whose extremes mean nothing one by one.
        2 if count == 8 => 0,
        2 => MOST_COMPONENTS,
        _ => 3,
    };
    ((2..=most).contains(&count) && !is_mostly_unmapped(array)).then_some(axis)
}

/// Components are told apart by reading all of a mapped array, even where it has no source.
fn is_mostly_unmapped(array: &Array) -> bool {
    let shares = array.mapped().map(|mapped| &mapped.shares).filter(|shares| !shares.is_empty());
    shares.is_some_and(|all| {
        all.iter().map(|it| u128::from(it.to.count())).sum::<u128>() < array.elements() / 2
    })
}

/// The variable of a mesh that an array holds, if there is an array for each box or level.
fn variable_of(layout: &Layout, id: ArrayId) -> Option<&str> {
    let mesh = layout.parsed.mesh()?;
    let (path, name) = (&layout.arrays[id].path, &mesh.variables[mesh.array(id)?.variable].name);
    path.replacen(&**name, "", 1).contains(|it: char| it.is_ascii_digit()).then_some(name)
}

/// Makes the readings of one file.
struct Readings<'a> {
    layout: &'a Layout,
    file: Arc<Path>,
    bookkeeping: HashSet<ArrayId>,
}

impl<'a> Readings<'a> {
    fn new(layout: &'a Layout) -> Self {
        let arrangement = crate::work::contain(|| layout.parsed.arrangement()).unwrap_or_default();
        let groups: HashSet<&str> =
            arrangement.bookkeeping_groups.iter().map(|it| it.trim_end_matches('/')).collect();
        let grouped = layout.arrays.iter().positions(|array| {
            array.path.match_indices('/').any(|(end, _)| groups.contains(&array.path[..end]))
        });
        let bookkeeping = grouped.chain(arrangement.bookkeeping.iter().copied()).collect();
        Readings { layout, file: layout.source.path().into(), bookkeeping }
    }

    fn of(
        &self,
        found: &ArrayStats,
        prefix: &str,
        whole: Profile,
        components: &[Profile],
        missing: u128,
    ) -> Reading {
        let (layout, id) = (self.layout, found.array);
        let array = &layout.arrays[id];
        let own: Arc<str> = array.path.as_str().into();
        let holder = Arc::new(Holder {
            file: self.file.clone(),
            array: own.clone(),
            shape: array.shape.clone(),
        });
        let path = variable_of(layout, id).map_or(own, Into::into);
        let name =
            path.strip_prefix(prefix.trim_end_matches('/')).filter(|rest| rest.len() < path.len());
        let mesh = layout.parsed.mesh().filter(|_| !components.is_empty());
        let names =
            mesh.and_then(|mesh| Some(&mesh.variables[mesh.array(id)?.variable].components));
        let number = array.element.number();
        let fill =
            number.filter(|_| !array.fill.is_empty()).and_then(|it| it.value(&array.fill).as_f64());
        let fill = fill.unwrap_or(0.0);
        Reading {
            name: name.map_or_else(|| path.clone(), Into::into),
            path,
            whole: Figures::new(whole, &holder),
            components: components.iter().map(|&it| Figures::new(it, &holder)).collect(),
            component_names: names
                .filter(|it| it.len() == components.len())
                .map_or_else(Arc::default, |it| it[..].into()),
            missing,
            has_fill_mark: array.fill_mark.is_some(),
            is_physical: number.is_some_and(|it| it.is_float()) && !self.bookkeeping.contains(&id),
            is_whole: missing == 0,
            tolerates: [
                array.non_finite.nan == Severity::Note || fill.is_nan(),
                array.non_finite.infinity == Severity::Note || fill.is_infinite(),
            ],
        }
    }
}
