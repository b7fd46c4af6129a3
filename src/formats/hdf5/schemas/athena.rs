//! Athena++: datasets of several variables, whose second axis is the block.

use std::collections::HashMap;

use itertools::Itertools;

use super::boxes::{Claims, NO_MARGINS, by_box};
use super::{Handle, Reading, Schema};
use crate::{
    Bounds, Convention, Geometry, Identity, Mesh, MeshArray, MeshBox, Packing, PartOf, Role,
    Severity, Triple, Value, text, volume,
};

/// The density is `rho` among the primitive variables, and `dens` among the conserved ones.
const DENSITIES: [&str; 2] = ["rho", "dens"];
const FACES: [&str; 3] = ["x1f", "x2f", "x3f"];

pub struct Athena;

impl Schema for Athena {
    fn identify(&self, root: &Handle) -> Option<Identity> {
        let attributes = root.attributes();
        let marks = ["NumMeshBlocks", "MeshBlockSize", "RootGridSize", "DatasetNames"];
        marks.iter().all(|name| attributes.get(name).is_some()).then(|| Identity {
            time: attributes.number("Time"),
            step: attributes.count("NumCycles"),
            role: Role::Output,
            part: Some(PartOf { index: Some(0), count: 1 }),
        })
    }

    fn read(&self, root: &Handle, reading: &mut Reading) {
        reading.describe("Athena++ output");
        read_blocks(root, reading);
    }

    fn convention(&self, file_name: &str) -> Option<Convention> {
        let role = Role::Output;
        file_name.ends_with(".athdf").then(|| Convention { role, ..Convention::default() })
    }
}

fn read_blocks(root: &Handle, reading: &mut Reading) -> Option<()> {
    let attributes = root.attributes();
    let count = attributes.count("NumMeshBlocks")?;
    let stored: Triple = attributes.counts("MeshBlockSize")?.try_into().ok()?;
    let root_cells: Triple = attributes.counts("RootGridSize")?.try_into().ok()?;
    let per_block = ["Levels", "LogicalLocations"].into_iter().chain(FACES);
    let per_block = per_block.filter_map(|name| reading.array_at(root, name)).collect_vec();
    reading.expect_rows(&per_block, count, "NumMeshBlocks", Severity::Warning);

    let geometry = match attributes.text("Coordinates").as_deref() {
        Some("cartesian") => Geometry::Cartesian,
        Some("cylindrical") => Geometry::Polar,
        Some("spherical_polar") => Geometry::Spherical,
        _ => Geometry::Other,
    };
    let mut mesh = Mesh::new("block", geometry);
    let ends = |axis: usize| {
        attributes.numbers(&format!("RootGridX{}", axis + 1)).filter(|ends| ends.len() > 1)
    };
    let ends = [ends(0)?, ends(1)?, ends(2)?];
    let domain = Bounds {
        low: ends.each_ref().map(|ends| ends[0]),
        high: ends.each_ref().map(|ends| ends[1]),
    };
    let ghosts = place_blocks(root, reading, &mut mesh, count, stored, domain);

    let texts =
        |name| Some(attributes.list(name)?.iter().filter_map(Value::as_text).map(String::from));
    let mut names = texts("VariableNames")?;
    // Densities that were stored in 16 bits, or as integers, may have been rounded to zero.
    let mut are_exact = true;
    for (dataset, variables) in texts("DatasetNames")?.zip(attributes.counts("NumVariables")?) {
        let components = names.by_ref().take(variables as usize).collect_vec();
        let Some(id) = reading.array_at(root, &dataset) else {
            let message = format!("DatasetNames lists {dataset}, which the file does not have");
            reading.report_absent(message, Severity::Warning);
            continue;
        };
        let array = reading.array(id);
        let expected = [components.len() as u64, count, stored[2], stored[1], stored[0]];
        if array.shape[..] != expected {
            let expected = format!("the attributes say {}", text::shape(&expected));
            reading.report_shape(id, &expected, Severity::Warning);
        } else if let Some(ghosts) = ghosts {
            are_exact &= array.element.number().is_some_and(|it| it.is_float() && it.size >= 4);
            let variable = mesh.add_variable(&dataset, components);
            mesh.arrays.push(MeshArray {
                array: id,
                variable,
                boxes: 0..mesh.boxes.len(),
                packing: Packing::ByComponent(volume(&stored)),
                margins: [ghosts; 2],
            });
        }
    }
    for id in per_block {
        let array = reading.array(id);
        if array.rows() == count {
            let variable = mesh.add_variable(&array.path, Vec::new());
            mesh.arrays.push(by_box(
                id,
                variable,
                0..mesh.boxes.len(),
                array.row_len(),
                NO_MARGINS,
            ));
        }
    }

    let is_slice = (0..3).any(|axis| stored[axis] == 1 && root_cells[axis] > 1);
    let mut lacks_mass = are_exact && !is_slice && geometry != Geometry::Other;
    reading.state_mesh(mesh, Some(domain), |variable| {
        let is_density = |name: &String| DENSITIES.contains(&name.as_str());
        let positive =
            variable.components.iter().positions(|name| is_density(name) || name == "press");
        let density = variable.components.iter().position(is_density).filter(|_| lacks_mass);
        lacks_mass &= density.is_none();
        Claims {
            positive: positive.filter(|_| are_exact).map(|component| component as u64).collect(),
            density: density.map(|component| component as u64),
            ..Claims::default()
        }
    });
    Some(())
}

/// Adds the blocks to the mesh, and returns how many layers of ghost cells they are stored with.
fn place_blocks(
    root: &Handle,
    reading: &mut Reading,
    mesh: &mut Mesh,
    count: u64,
    stored: Triple,
    domain: Bounds,
) -> Option<Triple> {
    let levels = reading.index_numbers(reading.array_at(root, "Levels")?, count)?;
    let mut ghosts = [0; 3];
    let mut lists_by_axis = Vec::new();
    for (axis, name) in FACES.into_iter().enumerate() {
        let id = reading.array_at(root, name)?;
        let each = Some(stored[axis]).filter(|&cells| cells > 0)?.checked_add(1)?;
        let faces = reading.index_numbers(id, count.checked_mul(each)?)?;
        let rows = || faces.chunks_exact(each as usize);
        // In single precision neighbouring faces of a very fine block may coincide.
        let is_sound = |row: &[f64]| row.is_sorted() && row.iter().any(|&face| face != 0.0);
        let wrong = rows().positions(|row| !is_sound(row)).map(|row| row as u64).collect_vec();
        reading.report_rows(id, &wrong, "has faces that do not increase");

        // Nothing says that there are ghost cells, but that they lie outside the domain.
        let outside = |row: &[f64]| {
            row.windows(2).filter(|cell| cell[0].midpoint(cell[1]) < domain.low[axis]).count()
        };
        let layers = rows().filter(|row| is_sound(row)).map(outside).max().unwrap_or(0);
        let layers = if 2 * (layers as u64) < stored[axis] { layers } else { 0 };
        ghosts[axis] = layers as u64;
        let mut known = HashMap::new();
        let list_of = |row: &[f64]| {
            let own = &row[layers..row.len() - layers];
            *known.entry([own[0], own[own.len() - 1]].map(f64::to_bits)).or_insert_with(|| {
                mesh.edges.push(own.to_vec());
                mesh.edges.len() - 1
            })
        };
        lists_by_axis.push(rows().map(list_of).collect_vec());
    }
    let cells: Triple = std::array::from_fn(|axis| stored[axis] - 2 * ghosts[axis]);
    for (row, level) in levels.into_iter().enumerate() {
        let lists: [usize; 3] = std::array::from_fn(|axis| lists_by_axis[axis][row]);
        let bounds = Bounds {
            low: lists.map(|list| mesh.edges[list][0]),
            high: std::array::from_fn(|axis| mesh.edges[lists[axis]][cells[axis] as usize]),
        };
        let edges = Some(lists);
        mesh.boxes.push(MeshBox { edges, ..MeshBox::new(row as u64, level as u8, bounds, cells) });
    }
    Some(ghosts)
}
