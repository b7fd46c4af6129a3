//! FLASH and Flash-X: a dataset for each variable, whose first axis is the block.

use std::collections::HashMap;

use itertools::Itertools;

use super::boxes::{self, Claims, Extremes, NO_MARGINS, by_box, cells_of, margins_between};
use super::names::numbers_in;
use super::{Handle, Reading, Schema};
use crate::{
    ArrayId, BlockKind, Bounds, Code, Convention, Geometry, Identity, Mesh, MeshBox, PartOf,
    Partition, Role, Severity, Value, text,
};

/// What follows the base name, which the user chooses.
const NAMES: [(&str, Role); 4] = [
    ("hdf5_chk_#", Role::Restart),
    ("hdf5_plt_cnt_#", Role::Output),
    ("hdf5_plt_crn_#", Role::Output),
    ("hdf5_part_#", Role::Output),
];
/// The arrays with a row for each block, beside the variables.
const TREE: [&str; 7] = [
    "refine level",
    "node type",
    "bounding box",
    "processor number",
    "gid",
    "coordinates",
    "block size",
];
/// These are positive in a compressible run, which is one that has a density and an energy.
const THERMAL: [&str; 4] = ["pres", "temp", "eint", "ener"];
const LEAF: f64 = 1.0;

pub struct Flash;

/// A table of scalars or of runtime parameters.
struct Table(HashMap<String, Value>);

impl Table {
    fn read(root: &Handle, name: &str) -> Option<Table> {
        Some(Table(root.get(name)?.table()?.into_iter().collect()))
    }

    fn or_empty(root: &Handle, name: &str) -> Table {
        Table::read(root, name).unwrap_or(Table(HashMap::new()))
    }

    fn count(&self, name: &str) -> Option<u64> {
        self.0.get(name)?.as_u64()
    }
}

impl Schema for Flash {
    fn identify(&self, root: &Handle) -> Option<Identity> {
        let reals = Table::read(root, "real scalars");
        if reals.is_none() && !(root.has("sim info") && root.has("integer scalars")) {
            return None;
        }
        let named = self.convention(&boxes::file_name(root));
        let by_name = named.as_ref().map(|convention| convention.role);
        let role = match Table::or_empty(root, "logical scalars").count("double_precision") {
            Some(0) => Role::Output,
            // A file of particles alone has double precision too.
            Some(_) if by_name.is_none() && root.has("unknown names") => Role::Restart,
            _ => by_name.unwrap_or_default(),
        };
        let digits = named.and_then(|convention| convention.part);
        let index = digits.and_then(|digits| boxes::file_name(root)[digits].parse().ok());
        let count = Table::or_empty(root, "integer runtime parameters").count("outputsplitnum");
        let part = match (index, count) {
            (Some(_), Some(count @ 2..)) => Some(PartOf { index, count }),
            (None, _) => Some(PartOf { index: Some(0), count: 1 }),
            (Some(_), _) => None,
        };
        Some(Identity {
            time: reals.and_then(|reals| reals.0.get("time")?.as_f64()),
            step: Table::or_empty(root, "integer scalars").count("nstep"),
            role,
            part,
        })
    }

    fn read(&self, root: &Handle, reading: &mut Reading) {
        let particles = root.get("tracer particles").and_then(|all| all.shape()?.first().copied());
        reading.describe(match reading.summary.identity.role {
            Role::Restart => "FLASH checkpoint",
            Role::Output if particles.is_some() && !root.has("unknown names") => {
                "FLASH particle file"
            }
            Role::Output => "FLASH plot file",
            Role::Unknown => "FLASH file",
        });
        read_blocks(root, reading);
        if let Some(particles) = particles {
            reading.summary.add("particles", particles);
            reading.rules.totals.add("particles", particles as f64, Vec::new());
        }
    }

    fn convention(&self, file_name: &str) -> Option<Convention> {
        NAMES.iter().find_map(|&(ending, role)| {
            let number = numbers_in(file_name, &format!("*{ending}"))?.pop()?;
            let split = numbers_in(file_name, &format!("*s#_{ending}"));
            let part = split.map(|numbers| numbers[0].clone()).filter(|digits| digits.len() == 4);
            // The plot file that FLASH forces at the end of a job has a counter of its own.
            let kind = ending.trim_end_matches('#');
            let base = &file_name[..number.start - kind.len()];
            let series = (kind.contains("plt") && part.is_none())
                .then(|| format!("{}*{kind}*", base.trim_end_matches("forced_")));
            Some(Convention { role, part, series, ..Convention::default() })
        })
    }

    fn codes(&self) -> &'static [&'static Code] {
        boxes::codes::ALL
    }
}

fn read_blocks(root: &Handle, reading: &mut Reading) -> Option<()> {
    let integers = Table::or_empty(root, "integer scalars");
    let count = reading.array(reading.array_at(root, "refine level")?).rows();
    let is_split =
        Table::or_empty(root, "integer runtime parameters").count("outputsplitnum") > Some(1);
    let tree = TREE.iter().filter_map(|name| reading.array_at(root, name)).collect_vec();
    if let Some(declared) = integers.count("globalnumblocks").filter(|_| !is_split) {
        reading.expect_rows(&tree[..1], declared, "globalnumblocks", Severity::Warning);
    }
    let unknowns = unknowns(root, reading);
    let severity = reading.severity_of_contradiction();
    let per_block = tree.iter().chain(unknowns.iter().map(|(_, id, _)| id)).copied().collect_vec();
    reading.expect_rows(&per_block, count, "/refine level", severity);

    let cells = [integers.count("nxb")?, integers.count("nyb")?, integers.count("nzb")?];
    let dimensions = integers.count("dimensionality").unwrap_or(3).min(3) as usize;
    let mut mesh = Mesh::new("block", geometry(root));
    mesh.boxes = blocks(root, reading, count, cells, dimensions)?;
    // In a part, `gid` names blocks of the other parts too.
    if !is_split {
        check_tree(root, reading, &mesh.boxes, dimensions);
    }
    let all = 0..mesh.boxes.len();
    // Face variables are not among the unknowns. The first variable is the one shown at first.
    let is_unknown = |id: ArrayId| unknowns.iter().any(|(_, other, _)| *other == id);
    let name_of = |id: ArrayId| reading.array(id).path[1..].trim_end().to_owned();
    let arrays = reading.arrays_in(root).into_iter().map(|id| (id, name_of(id)));
    let arrays = arrays.sorted_by_key(|(id, name)| (name != "dens", !is_unknown(*id)));
    for (id, name) in arrays {
        let array = reading.array(id);
        let stored = array.shape.get(1..).filter(|shape| shape.len() == 3).and_then(cells_of);
        let margins = stored.and_then(|stored| margins_between(cells, stored));
        if margins.is_none() && is_unknown(id) {
            let [x, y, z] = cells;
            reading.report_shape(id, &format!("a block has {z} x {y} x {x} cells"), severity);
        }
        if array.rows() == count && (margins.is_some() || tree.contains(&id)) {
            let components = margins.iter().map(|_| name.clone()).collect();
            let variable = mesh.add_variable(&name, components);
            let margins = margins.unwrap_or(NO_MARGINS);
            mesh.arrays.push(by_box(id, variable, all.clone(), array.row_len(), margins));
        }
    }
    if let Some(writers) = writers(&mesh) {
        reading.divide(mesh.arrays.iter().map(|held| held.array), writers);
    }

    let has = |wanted: &str| unknowns.iter().any(|(name, ..)| name == wanted);
    let is_compressible = has("dens") && (has("ener") || has("eint"));
    // Values at the corners of cells are interpolated, and so are not those that FLASH measured.
    let at_corners = Table::or_empty(root, "logical scalars").count("corners") == Some(1);
    let has_mass = mesh.geometry == Geometry::Cartesian && !at_corners;
    let is_restart_state = reading.is_restart();
    reading.state_mesh(mesh, None, |variable| {
        let name = variable.name.as_str();
        let Some((.., ends)) = unknowns.iter().find(|(other, ..)| other == name) else {
            return Claims::default();
        };
        // A variable that a run does not use is zero throughout.
        let is_used = *ends != Some([0.0; 2]);
        let is_positive = name == "dens" || is_compressible && THERMAL.contains(&name);
        let ends = ends.filter(|[least, greatest]| least <= greatest && is_used && !at_corners);
        Claims {
            is_restart_state,
            positive: if is_positive && is_used { vec![0] } else { Vec::new() },
            extremes: ends.map(|[least, greatest]| Extremes {
                least,
                greatest,
                are_here: !is_split,
            }),
            density: (name == "dens" && has_mass).then_some(0),
        }
    });
    Some(())
}

/// The variables in `unknown names`, each with its array and its stored extremes.
fn unknowns(root: &Handle, reading: &mut Reading) -> Vec<(String, ArrayId, Option<[f64; 2]>)> {
    let names = root.get("unknown names").and_then(|names| names.values()).unwrap_or_default();
    let mut found = Vec::new();
    let mut absent = Vec::new();
    for name in names.iter().filter_map(Value::as_text).map(str::trim_end).unique() {
        let dataset = root.get(&format!("{name:4}")).or_else(|| root.get(name));
        let Some((id, dataset)) = dataset.and_then(|it| Some((reading.array_id(&it)?, it))) else {
            absent.extend(Some(name).filter(|name| !name.is_empty()));
            continue;
        };
        let is_single = reading.array(id).element.size() == 4;
        let end = |name| {
            let stated = dataset.attributes().number(name)?;
            Some(if is_single { f64::from(stated as f32) } else { stated })
                .filter(|end| end.is_finite())
        };
        found.push((name.to_owned(), id, end("minimum").zip(end("maximum")).map(Into::into)));
    }
    if !absent.is_empty() {
        let names = text::some_of(absent, 8);
        let message = format!("/unknown names lists {names}, which the file does not have");
        reading.report_absent(message, Severity::Warning);
    }
    found
}

fn geometry(root: &Handle) -> Geometry {
    let mut tables = ["string scalars", "string runtime parameters"].into_iter();
    let name = tables.find_map(|name| Table::read(root, name)?.0.remove("geometry"));
    match name.as_ref().and_then(Value::as_text).map(|name| name.trim().to_lowercase()).as_deref() {
        Some("cartesian") => Geometry::Cartesian,
        Some("cylindrical") => Geometry::Cylindrical,
        Some("polar") => Geometry::Polar,
        Some("spherical") => Geometry::Spherical,
        _ => Geometry::Other,
    }
}

fn blocks(
    root: &Handle,
    reading: &mut Reading,
    count: u64,
    cells: [u64; 3],
    dimensions: usize,
) -> Option<Vec<MeshBox>> {
    let column = |name| {
        let id = reading.array_at(root, name)?;
        Some((id, reading.index_numbers(id, count)?))
    };
    let (levels_id, levels) = column("refine level")?;
    let (types_id, types) = column("node type")?;
    let writers = column("processor number").map(|(_, writers)| writers);
    let edges_id = reading.array_at(root, "bounding box")?;
    // Older versions store only the axes that the run has.
    let per_block =
        Some(reading.array(edges_id).row_len()).filter(|&n| n >= 2 * dimensions.max(1) as u64)?;
    let edges = reading.index_numbers(edges_id, count.checked_mul(per_block)?)?;
    let block = |(row, edges): (usize, &[f64])| {
        let side = |side| {
            std::array::from_fn(|axis| if axis < dimensions { edges[2 * axis + side] } else { 0.0 })
        };
        let bounds = Bounds { low: side(0), high: side(1) };
        MeshBox {
            writer: writers.as_ref().map(|writers| writers[row] as u32),
            is_refined: types[row] > LEAF,
            ..MeshBox::new(row as u64 + 1, levels[row] as u8, bounds, cells)
        }
    };
    let blocks = edges.chunks_exact(per_block as usize).enumerate().map(block).collect_vec();
    let rows_where = |is_wrong: &dyn Fn(usize) -> bool| {
        (0..count).filter(|&row| is_wrong(row as usize)).collect_vec()
    };
    reading.report_rows(levels_id, &rows_where(&|row| levels[row] < 1.0), "has a level below 1");
    let is_no_type = |row: usize| !(LEAF..=3.0).contains(&types[row]);
    reading.report_rows(types_id, &rows_where(&is_no_type), "has no known type of block");
    // In single precision the edges of a very fine block may coincide, but not at the origin.
    let is_no_box =
        |row: usize| !blocks[row].bounds.is_sound() || blocks[row].bounds == Bounds::default();
    reading.report_rows(edges_id, &rows_where(&is_no_box), "has no box");
    Some(blocks)
}

/// A row of `gid` has a block's neighbours, its parent and its children, numbered from 1. A place
/// without a block is negative.
fn check_tree(
    root: &Handle,
    reading: &mut Reading,
    blocks: &[MeshBox],
    dimensions: usize,
) -> Option<()> {
    let id = reading.array_at(root, "gid")?;
    let parent_at = 2 * dimensions;
    let per_block = parent_at + 1 + (1 << dimensions);
    let gid = reading.index_numbers(id, (blocks.len() * per_block) as u64)?;
    let rows = gid.chunks_exact(per_block).collect_vec();
    // Flash-X on AMReX keeps no such tree.
    let is_blank = |row: &[f64]| row.iter().all(|&number| number == 0.0);
    if rows.iter().all(|row| is_blank(row)) {
        return None;
    }
    let is_wrong = |&row: &usize| {
        let own = &blocks[row];
        let is_child = |number: f64| {
            let Some(at) = (number as usize).checked_sub(1).filter(|&at| at < rows.len()) else {
                return false;
            };
            // A blank row, or one without a level, is reported by itself.
            let levels = [own.level, blocks[at].level].map(u16::from);
            let is_finer = levels.contains(&0) || levels[0] + 1 == levels[1];
            is_blank(rows[at]) || is_finer && rows[at][parent_at] == own.id as f64
        };
        let children = &rows[row][parent_at + 1..];
        let has_none = children.iter().all(|&number| number < 0.0);
        !(has_none || own.is_refined && children.iter().all(|&number| is_child(number)))
    };
    let wrong = (0..rows.len()).filter(is_wrong).map(|row| row as u64).collect_vec();
    reading.report_rows_as(id, &wrong, "has children that are not the block's", Severity::Warning);
    Some(())
}

/// Each writer's range of blocks, unless there is only one or they are not in order.
fn writers(mesh: &Mesh) -> Option<Partition> {
    let shares = mesh.boxes.chunk_by(|a, b| a.writer == b.writer);
    let shares = shares.map(|share| Some((share[0].writer?, share.len() as u64)));
    let shares: Vec<_> = shares.collect::<Option<_>>()?;
    let blocks = shares.iter().map(|&(rank, rows)| (rank.into(), Some(rank), rows));
    (shares.len() > 1 && shares.is_sorted_by_key(|(rank, _)| rank))
        .then(|| Partition::new(BlockKind::Rank, "block", blocks))
}
