//! The parameter file and the hierarchy, which lie beside the data files of an Enzo dump.

use std::collections::{BTreeMap, HashMap};
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::SystemTime;

use crate::{Bounds, Source, Triple};

/// A parameter file has some 30 KiB.
const MOST_PARAMETER_BYTES: u64 = 4 << 20;
/// A hierarchy has some 700 bytes for each grid, and the largest runs have a million grids.
const MOST_HIERARCHY_BYTES: u64 = 1 << 30;
/// The longest lines hold a path, which has at most 4 KiB.
const MOST_LINE_BYTES: u64 = 1 << 14;

/// Why a text file is of no use.
#[derive(Clone, PartialEq)]
pub enum Flaw {
    Missing,
    Cut,
    /// It may be sound. The text says what kept it from being read.
    Unread(String),
}

#[derive(Default)]
pub struct Parameters {
    pub time: Option<f64>,
    pub step: Option<u64>,
    pub redshift: Option<f64>,
    pub domain: Bounds,
    /// Whether it has its last entry, the version.
    pub is_whole: bool,
}

/// A grid as the hierarchy lists it.
#[derive(Clone, Default)]
pub struct Grid {
    pub id: u64,
    pub level: u8,
    pub bounds: Bounds,
    pub cells: Triple,
    pub with_ghosts: Triple,
    pub fields: u64,
    pub particles: u64,
}

/// The grids, by the number of the data file that holds them.
pub type Hierarchy = BTreeMap<u64, Vec<Grid>>;

/// Visits the lines of the form `key = value`, and says whether the last line is complete.
fn for_each_entry(path: &Path, most: u64, mut visit: impl FnMut(&str, &str)) -> Result<bool, Flaw> {
    if path.try_exists().is_ok_and(|exists| !exists) {
        return Err(Flaw::Missing);
    }
    let source = Source::open(path).map_err(|error| Flaw::Unread(error.to_string()))?;
    if source.size() > most {
        return Err(Flaw::Unread(format!("it is larger than {}", crate::text::size(most))));
    }
    let mut stream = BufReader::with_capacity(1 << 16, source.stream(source.range()));
    let mut line = Vec::new();
    loop {
        line.clear();
        let read = stream.by_ref().take(MOST_LINE_BYTES).read_until(b'\n', &mut line);
        let length = read.map_err(|error| Flaw::Unread(error.to_string()))?;
        // Lost storage reads as zeros.
        if line.last() != Some(&b'\n') || line.contains(&0) {
            return Ok(length == 0);
        }
        if let Some((key, value)) = String::from_utf8_lossy(&line).split_once('=') {
            visit(key.trim(), value.trim());
        }
    }
}

/// Up to three numbers, and `absent` for the axes that the run does not have.
fn triple<T: FromStr + Copy>(value: &str, absent: T) -> [T; 3] {
    let mut numbers = value.split_whitespace();
    [(); 3].map(|()| numbers.next().and_then(|word| word.parse().ok()).unwrap_or(absent))
}

pub fn parameters(path: &Path) -> Result<Parameters, Flaw> {
    let mut found = Parameters::default();
    for_each_entry(path, MOST_PARAMETER_BYTES, |key, value| match key {
        "InitialTime" => found.time = value.parse().ok(),
        "InitialCycleNumber" => found.step = value.parse().ok(),
        "CosmologyCurrentRedshift" => found.redshift = value.parse().ok(),
        "DomainLeftEdge" => found.domain.low = triple(value, 0.0),
        "DomainRightEdge" => found.domain.high = triple(value, 0.0),
        "VersionNumber" => found.is_whole = true,
        _ => {}
    })?;
    Ok(found)
}

/// Reads a hierarchy, or gives the last one again: each of a thousand data files asks for it.
pub fn hierarchy(path: &Path) -> Result<Arc<Hierarchy>, Flaw> {
    type Stamp = (PathBuf, u64, SystemTime);
    type Outcome = Result<Arc<Hierarchy>, Flaw>;
    static LAST: Mutex<Option<(Stamp, Outcome)>> = Mutex::new(None);
    let stamp = path.metadata().and_then(|it| Ok((path.to_owned(), it.len(), it.modified()?))).ok();
    let mut last = LAST.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some((_, outcome)) = last.as_ref().filter(|(known, _)| Some(known) == stamp.as_ref()) {
        return outcome.clone();
    }
    let outcome = read_hierarchy(path).map(Arc::new);
    if !matches!(outcome, Err(Flaw::Unread(_))) {
        *last = stamp.map(|stamp| (stamp, outcome.clone()));
    }
    outcome
}

/// Each grid has a pointer to the next on its level, and one to its first child. Both come before
/// the grid that they point to, which gives its level, and shows a cut wherever it falls.
fn read_hierarchy(path: &Path) -> Result<Hierarchy, Flaw> {
    let mut grids: Vec<(Option<u64>, Grid)> = Vec::new();
    let mut awaited: HashMap<u64, u8> = HashMap::from([(1, 0)]);
    let mut pointers = 0;
    let mut is_in_order = true;
    let mut first_cell = [0u64; 3];
    let ends_well = for_each_entry(path, MOST_HIERARCHY_BYTES, |key, value| {
        let number = || value.parse::<u64>().unwrap_or(0);
        if key == "Grid" {
            let level = awaited.remove(&number()).filter(|_| number() == grids.len() as u64 + 1);
            is_in_order &= level.is_some();
            grids
                .extend(level.map(|level| (None, Grid { id: number(), level, ..Grid::default() })));
        } else if let Some((from, which)) =
            key.strip_prefix("Pointer: Grid[").and_then(|rest| rest.split_once("]->"))
        {
            pointers += 1;
            let from = from.parse::<usize>().ok().and_then(|id| grids.get(id.checked_sub(1)?));
            if let Some((_, from)) = from.filter(|_| number() > 0) {
                awaited.insert(
                    number(),
                    from.level.saturating_add((which == "NextGridNextLevel").into()),
                );
            }
        } else if let Some((file, grid)) = grids.last_mut() {
            match key {
                "GridDimension" => grid.with_ghosts = triple(value, 1),
                "GridStartIndex" => first_cell = triple(value, 0),
                "GridEndIndex" => {
                    let last_cell = triple::<u64>(value, 0);
                    grid.cells = std::array::from_fn(|axis| {
                        last_cell[axis].saturating_add(1).saturating_sub(first_cell[axis])
                    });
                }
                "GridLeftEdge" => grid.bounds.low = triple(value, 0.0),
                "GridRightEdge" => grid.bounds.high = triple(value, 0.0),
                "NumberOfBaryonFields" => grid.fields = number(),
                "NumberOfParticles" => grid.particles = number(),
                // Only the number is taken from the path, which is that on the original machine.
                "BaryonFileName" | "ParticleFileName" => {
                    *file = value.rsplit_once(".cpu").and_then(|(_, digits)| digits.parse().ok());
                }
                _ => {}
            }
        }
    })?;
    if !(ends_well && is_in_order && awaited.is_empty() && pointers == 2 * grids.len()) {
        return Err(Flaw::Cut);
    }
    let mut hierarchy = Hierarchy::new();
    // A grid without fields or particles names no file.
    for (file, grid) in grids.into_iter().filter_map(|(file, grid)| Some((file?, grid))) {
        hierarchy.entry(file).or_default().push(grid);
    }
    Ok(hierarchy)
}
