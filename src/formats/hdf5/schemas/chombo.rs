//! Chombo, and the codes built on it: a group for each level, with flat arrays of all its boxes.

use std::collections::HashMap;
use std::ops::Range;

use itertools::Itertools;

use super::boxes::{self, Claims, NO_MARGINS};
use super::names::numbers_in;
use super::{Handle, Reading, Schema};
use crate::hdf5::value::Decoding;
use crate::{
    ArrayId, BlockKind, Bounds, Convention, Geometry, GhostCells, Identity, Mesh, MeshArray,
    MeshBox, Packing, PartOf, Partition, Point, Role, Severity, Triple, Value, text, volume,
};

const VALUES: &str = ":datatype=0";
/// An array with more components than this is not taken apart; real ones have tens.
const MOST_COMPONENTS: u64 = 1 << 12;
/// What PLUTO keeps above zero.
const POSITIVE: [&str; 2] = ["rho", "prs"];

pub struct Chombo;

impl Schema for Chombo {
    fn identify(&self, root: &Handle) -> Option<Identity> {
        root.get("Chombo_global")?;
        let attributes = root.attributes();
        let has = |name| attributes.get(name).is_some();
        let step = attributes.count("iteration").or_else(|| attributes.count("current_step"));
        // The library's driver marks its checkpoints only if the run may refine. BISICLES does not
        // use that driver, and has a mark of its own.
        let role = match self.convention(&boxes::file_name(root)) {
            _ if has("regrid_interval_0") || has("num_comps") => Role::Restart,
            Some(convention) => convention.role,
            None if step.is_none() || has("num_pfile") => Role::Output,
            None if attributes.count("max_level") > Some(0) => Role::Output,
            None => Role::Unknown,
        };
        Some(Identity {
            time: attributes
                .number("time")
                .or_else(|| root.get("level_0")?.attributes().number("time")),
            step,
            role,
            part: Some(PartOf { index: Some(0), count: 1 }),
        })
    }

    fn read(&self, root: &Handle, reading: &mut Reading) {
        let is_pluto =
            root.get("level_0").is_some_and(|level| level.attributes().get("domBeg1").is_some());
        let kind = match reading.summary.identity.role {
            Role::Restart => "checkpoint",
            Role::Output => "plot file",
            Role::Unknown => "file",
        };
        reading.describe(format!("Chombo {kind}{}", if is_pluto { " of PLUTO" } else { "" }));
        read_levels(root, reading, is_pluto);
        if let Some(particles) = root.attributes().count("num_particles") {
            reading.summary.add("particles", particles);
        }
    }

    fn convention(&self, file_name: &str) -> Option<Convention> {
        let numbers =
            numbers_in(file_name, "*#.#d.hdf5").or_else(|| numbers_in(file_name, "chk.#.hdf5"))?;
        // The last number may be the dimension, which counts nothing.
        let series = format!("{}*{}", &file_name[..numbers[0].start], &file_name[numbers[0].end..]);
        let name = file_name.to_lowercase();
        let says = |words: [&str; 2]| words.iter().any(|word| name.contains(word));
        let role = match (says(["chk", "check"]), says(["plt", "plot"])) {
            (true, false) => Role::Restart,
            (false, true) => Role::Output,
            _ => return None,
        };
        Some(Convention { role, series: Some(series), ..Convention::default() })
    }
}

/// How the indices of one level become coordinates.
struct Spacing {
    dimensions: usize,
    origin: Point,
    width: Point,
}

impl Spacing {
    /// PLUTO adds an origin and a stretch. Where its radius is logarithmic, so is the coordinate.
    fn of(level: &Handle, dimensions: usize, coarser_width: f64) -> Self {
        let attributes = level.attributes();
        let dx = attributes.number("dx").filter(|dx| *dx > 0.0).unwrap_or(coarser_width);
        let each = attributes
            .scalar("vec_dx")
            .map(|each| members(&each, Value::as_f64))
            .unwrap_or_default();
        let stated = |name: String, usual: f64| attributes.number(&name).unwrap_or(usual);
        let mut origin: Point =
            std::array::from_fn(|axis| stated(format!("domBeg{}", axis + 1), 0.0));
        if attributes.count("logr") == Some(1) {
            origin[0] = origin[0].ln();
        }
        let width = std::array::from_fn(|axis| {
            each.get(axis).copied().unwrap_or(dx) * stated(format!("g_x{}stretch", axis + 1), 1.0)
        });
        Spacing { dimensions, origin, width }
    }

    /// A box from the indices of its first and its last cell.
    fn place(&self, id: u64, level: u8, ends: &Value) -> Option<MeshBox> {
        let ends = members(ends, |end| Some(end.as_f64()? as i32));
        let (low, high) =
            ends.split_at_checked(self.dimensions).filter(|(low, high)| low.len() == high.len())?;
        let corner: [i64; 3] = std::array::from_fn(|axis| low.get(axis).map_or(0, |&at| at.into()));
        let mut cells = [1; 3];
        let mut bounds = Bounds::default();
        for (axis, &last) in high.iter().enumerate() {
            let end = i64::from(last) + 1;
            cells[axis] = u64::try_from(end - corner[axis]).ok().filter(|&count| count > 0)?;
            bounds.low[axis] = self.origin[axis] + corner[axis] as f64 * self.width[axis];
            bounds.high[axis] = self.origin[axis] + end as f64 * self.width[axis];
        }
        Some(MeshBox { corner: Some(corner), ..MeshBox::new(id, level, bounds, cells) })
    }
}

/// The members of a compound, as which Chombo stores boxes and vectors.
fn members<T>(compound: &Value, convert: impl Fn(&Value) -> Option<T>) -> Vec<T> {
    let Value::Record(members) = compound else { return Vec::new() };
    members.iter().filter_map(|(_, member)| convert(member)).collect()
}

fn read_levels(root: &Handle, reading: &mut Reading, is_pluto: bool) -> Option<()> {
    let dimensions = root
        .get("Chombo_global")?
        .attributes()
        .count("SpaceDim")
        .filter(|count| (1..=3).contains(count))?;
    let coarsest = root.get("level_0");
    let stated = |name| coarsest.as_ref()?.attributes().count(name).filter(|_| is_pluto);
    let mut mesh = Mesh::new(
        "box",
        match stated("geometry") {
            Some(2) => Geometry::Cylindrical,
            Some(3) => Geometry::Polar,
            Some(4) => Geometry::Spherical,
            _ => Geometry::Cartesian,
        },
    );
    if stated("logr") == Some(1) {
        mesh.axes[0] = "ln r".into();
    }
    let declared = root.attributes().count("num_levels").unwrap_or(0);
    let mut variables = HashMap::new();
    let mut width = 1.0;
    for number in 0..=u8::MAX {
        let Some(level) = root.get(&format!("level_{number}")) else {
            if u64::from(number) < declared {
                let message = format!("num_levels is {declared}, but there is no /level_{number}");
                reading.report_absent(message, Severity::Warning);
            }
            break;
        };
        let spacing = Spacing::of(&level, dimensions as usize, width);
        width = spacing.width[0] / level.attributes().count("ref_ratio").unwrap_or(2).max(1) as f64;
        if reading.is_restart() {
            reading.restart_state(reading.array_at(&level, "particles:data"));
        }
        let Some(boxes) = read_boxes(&level, number, &spacing, reading, &mut mesh) else {
            continue;
        };
        for values in level.members(|name| name.ends_with(VALUES)) {
            let name = values.name.strip_suffix(VALUES)?;
            let Some(id) = reading.array_id(&values) else { continue };
            let Some(offsets) = read_offsets(&level, name, id, &mesh.boxes[boxes.clone()], reading)
            else {
                continue;
            };
            let cells =
                cell_layout(&level, name, id, &mesh.boxes[boxes.clone()], &offsets, reading);
            let (count, margins) = cells.unwrap_or((0, NO_MARGINS));
            let variable = *variables
                .entry((name.to_owned(), count))
                .or_insert_with(|| mesh.add_variable(name, component_names(root, name, count)));
            if margins[0] != [0; 3] {
                mesh.variables[variable].ghost_cells = GhostCells::UsuallyCopies;
            }
            if cells.is_none() && reading.is_restart() && !has_ghosts(&level, name) {
                reading.restart_state([id]);
            }
            let packing = Packing::Offsets(offsets);
            mesh.arrays.push(MeshArray {
                array: id,
                variable,
                boxes: boxes.clone(),
                packing,
                margins,
            });
        }
    }
    let is_restart_state = reading.is_restart();
    reading.state_mesh(mesh, None, |variable| {
        let positive = variable
            .components
            .iter()
            .positions(|name| is_pluto && POSITIVE.contains(&name.as_str()));
        Claims {
            is_restart_state,
            positive: positive.map(|at| at as u64).collect(),
            ..Claims::default()
        }
    });
    Some(())
}

/// Adds the boxes of a level to the mesh, and returns their positions.
fn read_boxes(
    level: &Handle,
    number: u8,
    spacing: &Spacing,
    reading: &mut Reading,
    mesh: &mut Mesh,
) -> Option<Range<usize>> {
    let id =
        reading.array_at(level, "boxes").or_else(|| reading.array_at(level, "particles:boxes"))?;
    let datatype = reading.catalog.origins[id].datatype.as_ref()?;
    let probe = reading.catalog.file.probe();
    let slab = reading.index_array(id)?;
    let ends = slab.elements().map(|bytes| Decoding::new(&probe).element(datatype, bytes));
    let boxes = (0..).zip(ends).map(|(row, ends)| spacing.place(row, number, &ends)).collect_vec();
    // Lost rows read as the same box of one cell, again and again.
    let is_wrong = |row: usize| match &boxes[row] {
        Some(own) => {
            row > 0 && boxes[row - 1].as_ref().is_some_and(|last| last.corner == own.corner)
        }
        None => true,
    };
    let wrong = (0..boxes.len()).filter(|&row| is_wrong(row)).map(|row| row as u64).collect_vec();
    reading.report_rows(id, &wrong, "has an empty or a repeated box");
    if !wrong.is_empty() {
        return None;
    }
    let writers = reading.array_at(level, "Processors");
    let writers = writers.and_then(|writers| reading.index_numbers(writers, boxes.len() as u64));
    let first = mesh.boxes.len();
    for (row, own) in boxes.into_iter().flatten().enumerate() {
        mesh.boxes
            .push(MeshBox { writer: writers.as_ref().map(|writers| writers[row] as u32), ..own });
    }
    Some(first..mesh.boxes.len())
}

/// Where each box's values begin in an array, which is divided accordingly.
fn read_offsets(
    level: &Handle,
    name: &str,
    values: ArrayId,
    boxes: &[MeshBox],
    reading: &mut Reading,
) -> Option<Vec<u64>> {
    let id = reading.array_at(level, &format!("{name}:offsets=0"))?;
    let severity = reading.severity_of_contradiction();
    if reading.array(id).shape[..] != [boxes.len() as u64 + 1] {
        let expected =
            format!("there are {}, and one offset more", text::counted(boxes.len(), "box"));
        reading.report_shape(id, &expected, severity);
        return None;
    }
    let offsets = reading.index_array(id)?.integers();
    let mut highest = 0;
    let falls = |&offset: &u64| {
        highest = offset.max(highest);
        offset < highest
    };
    let wrong = offsets.iter().positions(falls).map(|row| row as u64).collect_vec();
    reading.report_rows(id, &wrong, "has offsets that decrease");
    if !wrong.is_empty() {
        return None;
    }
    let (&first, &last) = offsets.first().zip(offsets.last())?;
    // Boxes without any value may still have a placeholder of one element.
    if first != 0 || reading.array(values).shape[..] != [last] {
        if last > 0 || reading.array(values).rows() > 1 {
            let expected = format!("its offsets run from {first} to {}", text::count(last));
            reading.report_shape(values, &expected, severity);
        }
        return None;
    }
    let shares = boxes.iter().zip(offsets.windows(2));
    let shares = shares.map(|(own, ends)| (own.id, own.writer, ends[1] - ends[0]));
    reading.divide([values], Partition::new(BlockKind::Box, "value", shares));
    Some(offsets)
}

fn ghosts(about: &Handle) -> Triple {
    let ghosts = about.attributes().scalar("outputGhost").map(|each| members(&each, Value::as_u64));
    std::array::from_fn(|axis| {
        ghosts.as_ref().and_then(|each| each.get(axis).copied()).unwrap_or(0)
    })
}

fn has_ghosts(level: &Handle, name: &str) -> bool {
    level.get(&format!("{name}_attributes")).is_none_or(|about| ghosts(&about) != [0; 3])
}

/// The number of components and the margins of an array, if it holds values at cells or nodes.
fn cell_layout(
    level: &Handle,
    name: &str,
    id: ArrayId,
    boxes: &[MeshBox],
    offsets: &[u64],
    reading: &mut Reading,
) -> Option<(u64, [Triple; 2])> {
    let about = level.get(&format!("{name}_attributes"))?;
    let count =
        about.attributes().count("comps").filter(|count| (1..=MOST_COMPONENTS).contains(count))?;
    let before = ghosts(&about);
    let misfit = |after: Triple| {
        boxes.iter().zip(offsets.windows(2)).find(|(own, ends)| {
            let stored: Triple = std::array::from_fn(|axis| {
                own.cells[axis].saturating_add(before[axis]).saturating_add(after[axis])
            });
            volume(&stored).saturating_mul(count) != ends[1] - ends[0]
        })
    };
    let Some((own, ends)) = misfit(before) else { return Some((count, [before; 2])) };
    let at_nodes = std::array::from_fn(|axis| {
        before[axis].saturating_add((own.bounds.size(axis) > 0.0).into())
    });
    if misfit(at_nodes).is_none() {
        return Some((count, [before, at_nodes]));
    }
    if about.attributes().text("objectType").is_some_and(|kind| kind == "FArrayBox") {
        let values = text::counted(ends[1] - ends[0], "value");
        let cells = text::counted(volume(&own.cells), "cell");
        let expected = format!("its {values} for box {} do not fit the box's {cells}", own.id);
        reading.report_shape(id, &expected, Severity::Warning);
    }
    None
}

/// The root names the components of the array `data`; other arrays go by their own names.
fn component_names(root: &Handle, array: &str, count: u64) -> Vec<String> {
    let name = |number: u64| {
        let stated =
            root.attributes().text(&format!("component_{number}")).filter(|_| array == "data");
        stated
            .unwrap_or_else(|| if count == 1 { array.into() } else { format!("{array}[{number}]") })
    };
    (0..count).map(name).collect()
}
