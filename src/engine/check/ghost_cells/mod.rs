//! Comparing the ghost cells of each box with the cells of its neighbours, of which they are copies.

mod digests;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::ops::{ControlFlow, Range};

use dumpview_formats::values::{Offenders, Reader};
use dumpview_formats::{
    Bounds, BoxFinder, BoxValues, Finding, Findings, GhostCells, Layout, Mesh, MeshArray, batches,
    codes, unravel,
};
use itertools::Itertools;
use rayon::prelude::*;

use crate::open::OpenFile;
use crate::work::{Control, Threads, WorkError};

/// How many values are read at a time.
const BATCH: u64 = 1 << 16;
/// Copies are exact, but a code may also work out a ghost cell by itself, with other rounding. This
/// share of the greatest value in an overlap is millions of roundings of a double.
const TOLERANCE: f64 = 1e-9;

/// How many faces are held at a time. A box is read once for those of its faces that are among them.
const FACES: usize = 1 << 14;

/// Cell indices within a level, along x, y and z.
type Region = [Range<i64>; 3];

/// One of the two files whose boxes are compared; they may be the same.
struct Side<'a> {
    layout: &'a Layout,
    mesh: &'a Mesh,
    reader: Reader<'a>,
}

/// One component of one box, placed among the cells of its level.
#[derive(Clone, Copy)]
struct Placed {
    values: BoxValues,
    corner: [i64; 3],
}

/// A box of each side with its array, and the cells on both sides of their common face.
struct Face<'a> {
    boxes: [(&'a MeshArray, Placed); 2],
    region: Region,
}

/// One component of two boxes that share a face, and the cells that both of them store.
struct Overlap<'a> {
    sides: [&'a Side<'a>; 2],
    boxes: [Placed; 2],
    region: Region,
}

/// Where the boxes of each part of a checkpoint lie, so that only neighbours need be opened again.
#[derive(Default)]
pub struct PartOutlines {
    /// By first variable and level: each box's cell indices, and the position of its part.
    boxes: BTreeMap<(String, u8), Vec<(Bounds, usize)>>,
}

impl PartOutlines {
    /// Remembers the boxes of the part at a position.
    pub fn add(&mut self, part: usize, layout: &Layout) {
        let Some(side) = Side::new(layout).filter(|_| has_copies(layout)) else { return };
        // Output has a set of parts for each variable, which have nothing to compare.
        let variable = side.mesh.variables.iter().flat_map(|it| &it.components).min();
        let arrays = side.mesh.arrays.iter().unique_by(|held| &held.boxes).collect_vec();
        for (_, placed) in side.boxes(&arrays) {
            let key = (variable.cloned().unwrap_or_default(), side.level(&placed));
            self.boxes.entry(key).or_default().push((placed.bounds(), part));
        }
    }

    /// Compares each two parts that share a face. A finding comes with the position of its part.
    pub fn compare(
        self,
        open: impl Fn(usize) -> Option<OpenFile> + Sync,
        threads: &Threads,
    ) -> Result<Vec<(usize, Finding)>, WorkError> {
        let mut neighbours: BTreeMap<usize, BTreeSet<usize>> = BTreeMap::new();
        for boxes in self.boxes.into_values() {
            let finder = BoxFinder::new(boxes.iter().copied());
            for (own, part) in boxes {
                let shares_a_face = |other: &Bounds| {
                    let abuts = |&axis: &usize| {
                        own.low[axis] == other.high[axis] || own.high[axis] == other.low[axis]
                    };
                    (0..3).filter(abuts).count() == 1
                };
                let later =
                    finder.meeting(own).filter(|(at, other)| *other > part && shares_a_face(at));
                neighbours.entry(part).or_default().extend(later.map(|(_, other)| other));
            }
        }
        neighbours.retain(|_, later| !later.is_empty());
        if neighbours.is_empty() {
            return Ok(Vec::new());
        }
        let with_later = |(part, later): (usize, BTreeSet<usize>)| {
            let mut findings = Vec::new();
            let Some(own) = open(part) else { return Ok(findings) };
            for (other_part, other) in later.into_iter().filter_map(|at| Some((at, open(at)?))) {
                let found = between([&own.layout, &other.layout], &threads.control)?.into_iter();
                findings.extend(found.map(|(side, finding)| ([part, other_part][side], finding)));
            }
            Ok(findings)
        };
        let findings: Result<Vec<_>, WorkError> =
            threads.in_pool(|| neighbours.into_par_iter().map(with_later).collect());
        let findings = findings?.concat();
        let once =
            findings.into_iter().unique_by(|(part, finding)| (*part, finding.arrays.clone()));
        let capped = once.into_group_map().into_iter().sorted_by_key(|(part, _)| *part);
        let capped = capped.flat_map(|(part, all)| {
            let mut kept = Findings::default();
            kept.extend(all);
            kept.list().iter().map(|finding| (part, finding.clone())).collect_vec()
        });
        Ok(capped.collect())
    }
}

/// Whether a file has ghost cells to compare.
fn has_copies(layout: &Layout) -> bool {
    let is_known =
        |mesh: &Mesh| mesh.variables.iter().any(|it| it.ghost_cells != GhostCells::Unknown);
    layout.parsed.mesh().is_some_and(|mesh| is_known(mesh))
}

/// Compares the boxes of one file with each other.
pub(super) fn within(layout: &Layout, threads: &Threads) -> Result<Vec<Finding>, WorkError> {
    if !has_copies(layout) {
        return Ok(Vec::new());
    }
    let found = threads.in_pool(|| between([layout; 2], &threads.control))?;
    Ok(found.into_iter().map(|(_, finding)| finding).collect())
}

/// Compares the boxes of two files. Each finding comes with the position of the file that it is in.
fn between(layouts: [&Layout; 2], control: &Control) -> Result<Vec<(usize, Finding)>, WorkError> {
    let side = |layout| Side::new(layout).filter(|_| has_copies(layout));
    let [Some(first), Some(second)] = layouts.map(side) else { return Ok(Vec::new()) };
    let is_one_file = std::ptr::eq(layouts[0], layouts[1]);
    let theirs = second.arrays_by_variable();
    let mut reported = HashSet::new();
    let mut findings = Vec::new();
    for (name, ours) in first.arrays_by_variable().into_iter().sorted_by_key(|(name, _)| *name) {
        let Some(theirs) = theirs.get(name) else { continue };
        let variable = &first.mesh.variables[ours[0].variable];
        let components = first.mesh.components(ours[0]).min(second.mesh.components(theirs[0]));
        let by_level = second.boxes(theirs).into_group_map_by(|(_, placed)| second.level(placed));
        let finders: HashMap<_, _> = by_level
            .into_iter()
            .map(|(level, boxes)| {
                (level, BoxFinder::new(boxes.into_iter().map(|each| (each.1.bounds(), each))))
            })
            .collect();
        let faces = first.boxes(&ours).flat_map(|(held, own)| {
            let finder = finders.get(&first.level(&own));
            let near = finder.into_iter().flat_map(move |finder| finder.meeting(own.bounds()));
            near.filter_map(move |&(_, (other_held, other))| {
                let is_new = !is_one_file || own.values.position < other.values.position;
                let region = own.shared_across_a_face(&other).filter(|_| is_new)?;
                Some(Face { boxes: [(held, own), (other_held, other)], region })
            })
        });
        for faces in &faces.chunks(FACES) {
            let faces = faces.collect_vec();
            for component in 0..components {
                let sides = [&first, &second];
                for Face { boxes, region } in
                    doubtful(&faces, sides, component, variable.ghost_cells, control)?
                {
                    control.proceed()?;
                    let boxes = [0, 1].map(|side| {
                        boxes[side].1.component(sides[side].mesh, boxes[side].0, component)
                    });
                    let overlap = Overlap { sides, boxes, region: region.clone() };
                    let Some(blamed) = overlap.blame(variable.ghost_cells) else { continue };
                    let BoxValues { array, position, .. } = boxes[blamed].values;
                    if reported.insert((blamed > 0 && !is_one_file, array, position)) {
                        findings
                            .extend(overlap.finding(blamed, is_one_file).map(|it| (blamed, it)));
                    }
                }
            }
        }
    }
    Ok(findings)
}

/// The faces at which a component has to be compared cell by cell.
fn doubtful<'f, 'a>(
    faces: &'f [Face<'a>],
    sides: [&Side; 2],
    component: u64,
    ghost_cells: GhostCells,
    control: &Control,
) -> Result<Vec<&'f Face<'a>>, WorkError> {
    let files = sides.map(|side| (side.layout, side.mesh));
    let is_one_file = std::ptr::eq(files[0].0, files[1].0);
    let box_of = |&(face, side): &(usize, usize)| {
        let BoxValues { array, position, .. } = faces[face].boxes[side].1.values;
        (side > 0 && !is_one_file, array, position)
    };
    let ends = (0..faces.len()).cartesian_product(0..2).sorted_by_key(box_of).collect_vec();
    let by_box = ends.chunk_by(|a, b| box_of(a) == box_of(b)).collect_vec();
    let readers = || files.map(|(layout, _)| layout.reader());
    let digest = |readers: &mut [Reader; 2], ends: &[(usize, usize)]| {
        control.proceed().ok()?;
        let (face, side) = ends[0];
        let (held, placed) = faces[face].boxes[side];
        let regions = ends.iter().map(|&(face, _)| &faces[face].region).collect_vec();
        digests::of(&readers[side], &placed.component(files[side].1, held, component), &regions)
    };
    // Of many parts, each pair has a thread of its own.
    let stretch = if is_one_file {
        by_box.len().div_ceil(4 * rayon::current_num_threads())
    } else {
        by_box.len()
    };
    let of_stretch = |boxes: &[&[(usize, usize)]]| {
        let mut readers = readers();
        boxes.iter().map(|ends| digest(&mut readers, ends)).collect_vec()
    };
    let found: Vec<_> = by_box.par_chunks(stretch.max(1)).flat_map_iter(of_stretch).collect();
    control.proceed()?;
    let mut digests = vec![[None; 2]; faces.len()];
    for (ends, found) in by_box.iter().zip(found) {
        for (&(face, side), digest) in ends.iter().zip(found.into_iter().flatten()) {
            digests[face][side] = Some(digest);
        }
    }
    let is_doubtful = |digests: &[Option<digests::Digest>; 2]| {
        let [Some(first), Some(second)] = digests else { return true };
        let counts =
            ghost_cells == GhostCells::Copies || first.may_have_zeros || second.may_have_zeros;
        first.hash != second.hash && counts
    };
    Ok(faces
        .iter()
        .zip(&digests)
        .filter(|(_, both)| is_doubtful(both))
        .map(|(face, _)| face)
        .collect())
}

impl<'a> Side<'a> {
    fn new(layout: &'a Layout) -> Option<Self> {
        Some(Side { layout, mesh: layout.parsed.mesh()?, reader: layout.reader() })
    }

    fn arrays_by_variable(&self) -> HashMap<&'a str, Vec<&'a MeshArray>> {
        let mesh = self.mesh;
        let has_copies = |held: &&MeshArray| {
            mesh.variables[held.variable].ghost_cells != GhostCells::Unknown
                && self.layout.arrays[held.array].unwritten_elements() == 0
        };
        mesh.arrays
            .iter()
            .filter(has_copies)
            .into_group_map_by(|held| mesh.variables[held.variable].name.as_str())
    }

    fn boxes(&self, arrays: &[&'a MeshArray]) -> impl Iterator<Item = (&'a MeshArray, Placed)> {
        let all = arrays.iter().flat_map(|&held| held.boxes.clone().map(move |at| (held, at)));
        all.filter_map(|(held, position)| {
            let values = self.mesh.values(held, position, 0);
            // No code has indices beyond 32 bits, and within these no sum overflows.
            let corner = self.mesh.boxes[position]
                .corner
                .filter(|_| values.stored.iter().all(|&n| n < 1 << 31))?;
            Some((held, Placed { values, corner }))
        })
    }

    fn level(&self, placed: &Placed) -> u8 {
        self.mesh.boxes[placed.values.position].level
    }
}

impl Placed {
    fn component(self, mesh: &Mesh, held: &MeshArray, component: u64) -> Placed {
        Placed { values: mesh.values(held, self.values.position, component), ..self }
    }

    fn own(&self, axis: usize) -> Range<i64> {
        self.corner[axis]..self.corner[axis] + self.values.cells[axis] as i64
    }

    fn stored(&self, axis: usize) -> Range<i64> {
        let start = self.corner[axis] - self.values.before[axis] as i64;
        start..start + self.values.stored[axis] as i64
    }

    fn bounds(&self) -> Bounds {
        let ranges = [0, 1, 2].map(|axis| self.own(axis));
        Bounds {
            low: ranges.clone().map(|it| it.start as f64),
            high: ranges.map(|it| it.end as f64),
        }
    }

    /// The cells on both sides of a face, as far as both boxes store them. Those beyond its edges
    /// are left out: they are ghost cells of both, and often not filled.
    fn shared_across_a_face(&self, other: &Placed) -> Option<Region> {
        let common = |a: Range<i64>, b: Range<i64>| a.start.max(b.start)..a.end.min(b.end);
        let mut region: Region =
            std::array::from_fn(|axis| common(self.own(axis), other.own(axis)));
        let normal = region.iter().positions(Range::is_empty).exactly_one().ok()?;
        region[normal] = common(self.stored(normal), other.stored(normal));
        (!region[normal].is_empty()).then_some(region)
    }

    fn position_of(&self, cell: [i64; 3]) -> u64 {
        self.values
            .position_of(std::array::from_fn(|axis| (cell[axis] - self.stored(axis).start) as u64))
    }
}

impl Overlap<'_> {
    /// Visits each cell with its two values, unless one is lost or not finite.
    fn visit(
        &self,
        mut visit: impl FnMut([i64; 3], [f64; 2]) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        let [xs, ys, zs] = &self.region;
        let longest_line =
            self.boxes.iter().map(|placed| placed.values.stored[0]).max().unwrap_or(1);
        let in_batches = |all: &Range<i64>, most: u64| {
            let start = all.start;
            batches(0..all.end.abs_diff(start), most)
                .map(move |it| start + it.start as i64..start + it.end as i64)
        };
        for z in zs.clone() {
            for ys in in_batches(ys, (BATCH / longest_line).max(1)) {
                for xs in in_batches(xs, BATCH) {
                    let read = [0, 1].map(|side| {
                        let placed = &self.boxes[side];
                        let first = placed.position_of([xs.start, ys.start, z]);
                        let last = placed.position_of([xs.end - 1, ys.end - 1, z]);
                        placed.values.read(&self.sides[side].reader, first..last.saturating_add(1))
                    });
                    for (y, x) in ys.clone().cartesian_product(xs.clone()) {
                        let values = [0, 1].map(|side| {
                            let line = (y - ys.start) as u64 * self.boxes[side].values.stored[0];
                            let at = line as usize + (x - xs.start) as usize;
                            read[side].get(at).copied().flatten().filter(|value| value.is_finite())
                        });
                        if let [Some(first), Some(second)] = values {
                            visit([x, y, z], [first, second])?;
                        }
                    }
                }
            }
        }
        ControlFlow::Continue(())
    }

    /// The side to report, if any. Ghost cells that need not be up to date only count if one box
    /// has zeros on both sides of the face, where the other has data: no stale copy looks like that.
    fn blame(&self, ghost_cells: GhostCells) -> Option<usize> {
        // For each side: whether it has a zero in place of data in a ghost cell, and in an own one.
        let mut zeros = [[false; 2]; 2];
        let mut differs_otherwise = false;
        let mut greatest_value = 0f64;
        let mut greatest_difference = 0f64;
        let outcome = self.visit(|cell, values| {
            greatest_value = greatest_value.max(values[0].abs());
            if values[0] != values[1] {
                greatest_difference = greatest_difference.max((values[0] - values[1]).abs());
                match values.iter().position(|&value| value == 0.0) {
                    Some(side) => {
                        let is_own =
                            (0..3).all(|axis| self.boxes[side].own(axis).contains(&cell[axis]));
                        zeros[side][usize::from(is_own)] = true;
                    }
                    None => differs_otherwise = true,
                }
            }
            match differs_otherwise && ghost_cells != GhostCells::Copies {
                true => ControlFlow::Break(()),
                false => ControlFlow::Continue(()),
            }
        });
        if outcome.is_break() || greatest_difference <= TOLERANCE * greatest_value {
            return None;
        }
        match (zeros, ghost_cells) {
            ([[true, true], [false, false]], _) => Some(0),
            ([[false, false], [true, true]], _) => Some(1),
            ([[false, false], second], GhostCells::Copies) if second != [false; 2] => Some(1),
            (_, GhostCells::Copies) => Some(0),
            _ => None,
        }
    }

    fn finding(&self, blamed: usize, is_one_file: bool) -> Option<Finding> {
        let Side { layout, .. } = self.sides[blamed];
        let id = self.boxes[blamed].values.array;
        let array = &layout.arrays[id];
        let mut offenders = Offenders::default();
        let _ = self.visit(|cell, values| {
            if values[0] != values[1] {
                let index = unravel(self.boxes[blamed].position_of(cell), &array.shape);
                if let Some(block) = array.block_holding(&index) {
                    offenders.add(
                        block,
                        array.block(block).region.position_of(&index),
                        values[blamed],
                    );
                }
            }
            ControlFlow::Continue(())
        });
        let other = self.sides[1 - blamed];
        let mut fault = format!(
            "unlike the same cells in {}",
            other.mesh.name([self.boxes[1 - blamed].values.position])
        );
        if !is_one_file {
            fault += &format!(" in {}", other.layout.source.path().file_name()?.to_string_lossy());
        }
        offenders.finding(&codes::GHOST_CELLS, layout, id, &fault)
    }
}
