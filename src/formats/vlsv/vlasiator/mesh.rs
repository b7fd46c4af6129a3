//! The bounding box and cell edges that every rectangular mesh has, and its variables' lengths.

use itertools::Itertools;

use crate::vlsv::breach_log::BreachLog;
use crate::vlsv::codes::{MESH, ROWS};
use crate::vlsv::container::Container;
use crate::vlsv::numbers::{Numbers, batches};
use crate::{Finding, text};

/// The most edges along an axis that are read.
const MOST_EDGES: u64 = 1 << 24;

/// A rectangular mesh of blocks of cells.
#[derive(Clone, Copy, Debug)]
pub struct Mesh {
    pub bbox: Numbers,
    pub blocks: [u64; 3],
    /// The cells of a block along each axis.
    pub block_cells: [u64; 3],
    /// The outer edges, if the file has them.
    pub corners: Option<([f64; 3], [f64; 3])>,
}

impl Mesh {
    /// The mesh of this name, if it is there and sound. Its cells can be counted in 64 bits.
    pub fn read(container: &Container, name: &str, report: &mut BreachLog) -> Option<Self> {
        let bbox = container.numbers(&format!("/MESH_BBOX/{name}"))?;
        let is_sound = |sizes: &[u64; 6]| (1..u64::MAX).contains(&crate::volume(sizes));
        let Some([x, y, z, width, depth, height]) = bbox.exactly(report.source).filter(is_sound)
        else {
            report.flag(&MESH, bbox, "is not six positive sizes of a grid");
            return None;
        };
        let (blocks, block_cells) = ([x, y, z], [width, depth, height]);
        let mut ends = Vec::new();
        for (axis, letter) in ["X", "Y", "Z"].into_iter().enumerate() {
            let path = format!("/MESH_NODE_CRDS_{letter}/{name}");
            let Some(edges) = container.numbers(&path) else { continue };
            let cells = blocks[axis] * block_cells[axis];
            if edges.count() != cells + 1 {
                let (cells, edges) = (text::counted(cells, "cell"), text::count(edges.count()));
                let fault = format!("gives {cells} along {letter}, but {path} has {edges} edges");
                report.push(report.about(&MESH, bbox, bbox.range(), &fault).hitting([path]));
                return None;
            }
            ends.push(outer_edges(edges, report)?);
        }
        let corners = ends.into_iter().collect_array();
        let corners = corners.map(|ends| (ends.map(|end| end.0), ends.map(|end| end.1)));
        Some(Mesh { bbox, blocks, block_cells, corners })
    }

    pub fn block_count(&self) -> u64 {
        self.blocks.iter().product()
    }

    /// The volume of one cell.
    pub fn cell_volume(&self) -> Option<f64> {
        let (lower, upper) = self.corners?;
        let cells = self.block_count() * self.block_cells.iter().product::<u64>();
        Some((0..3).map(|axis| upper[axis] - lower[axis]).product::<f64>() / cells as f64)
    }
}

/// The first and the last edge, if all increase.
fn outer_edges(edges: Numbers, report: &mut BreachLog) -> Option<(f64, f64)> {
    if edges.count() > MOST_EDGES {
        let (path, limit) = (report.path(edges), text::count(MOST_EDGES));
        report.leave_unchecked(format!("{path}: it has more edges than the limit of {limit}"));
        return None;
    }
    let mut last = f64::NEG_INFINITY;
    for batch in batches(0..edges.count()) {
        for (position, edge) in batch.clone().zip(edges.floats(report.source, batch)?) {
            if !(edge.is_finite() && edge > last) {
                let fault = format!("must increase, but edge {position} is {}", text::float(edge));
                let at = edges.bytes_of(position.saturating_sub(1)..position + 1);
                report.push(report.about(&MESH, edges, at, &fault));
                return None;
            }
            last = edge;
        }
    }
    Some((edges.value(report.source, 0)?.as_f64()?, last))
}

/// Reports, as one finding, the variables that have not one row for each of `count` things.
pub fn check_rows(
    container: &Container,
    variables: impl Iterator<Item = Numbers>,
    (count, noun): (u64, &str),
    report: &mut BreachLog,
) {
    let wrong = variables.filter(|variable| variable.rows != count).collect_vec();
    let Some(&first) = wrong.first() else { return };
    let (path, rows) = (report.path(first), text::counted(first.rows, "row"));
    let mut message = format!("{path} has {rows} for {}", text::counted(count, noun));
    if wrong.len() > 1 {
        message += &format!("; in all, {} variables differ", text::count(wrong.len()));
    }
    let element = |variable: &Numbers| container.entries[variable.id].element.range;
    let finding = Finding::new(&ROWS, element(&first), message).at_spots(wrong.iter().map(element));
    report.push_plain(finding.hitting(wrong.iter().map(|&variable| report.path(variable))));
}
