//! Enzo: a data file for each rank with a group for each grid, which two text files describe.

mod text_files;

use std::collections::HashMap;
use std::path::PathBuf;

use itertools::Itertools;
use text_files::{Flaw, Grid, Hierarchy};

use super::boxes::{Claims, NO_MARGINS, by_box, cells_of, codes, margins_between};
use super::names::numbers_in;
use super::{Handle, Reading, Schema};
use crate::{
    Bounds, Convention, Finding, Geometry, Identity, Mesh, MeshBox, PartOf, Role, Severity, text,
    volume,
};

const POSITIVE: [&str; 2] = ["Density", "TotalEnergy"];
/// The fields that Enzo works out for the user, and does not read back.
const DERIVED: [&str; 4] =
    ["Temperature", "Dust_Temperature", "Cooling_Time", "Dark_Matter_Density"];

pub struct Enzo;

/// A data file's place in its dump, from its own name: `NAME.cpu0003`.
struct DataFile {
    parameter_file: PathBuf,
    number: u64,
}

impl DataFile {
    fn of(root: &Handle) -> Option<DataFile> {
        let path = root.file.source.path();
        let digits = path.extension()?.to_str()?.strip_prefix("cpu")?;
        Some(DataFile { parameter_file: path.with_extension(""), number: digits.parse().ok()? })
    }

    fn beside(&self, ending: &str) -> PathBuf {
        let mut path = self.parameter_file.clone();
        path.as_mut_os_string().push(ending);
        path
    }

    /// Every rank writes a data file, but the hierarchy names only those with grids.
    fn part(&self, hierarchy: &Hierarchy) -> Option<PartOf> {
        let named = hierarchy.last_key_value()?.0.checked_add(1)?;
        let count =
            (named..u64::MAX).find(|number| !self.beside(&format!(".cpu{number:04}")).exists())?;
        Some(PartOf { index: Some(self.number), count })
    }
}

fn is_grid(name: &str) -> bool {
    numbers_in(name, "Grid#").is_some_and(|numbers| numbers[0].len() >= 8)
}

impl Schema for Enzo {
    fn identify(&self, root: &Handle) -> Option<Identity> {
        let file = DataFile::of(root);
        let has_no_grids =
            || file.is_some() && root.members(|name| name != "Metadata").next().is_none();
        if root.members(is_grid).next().is_none() && !has_no_grids() {
            return None;
        }
        let mut identity = Identity { role: Role::Restart, ..Identity::default() };
        if let Some(file) = file {
            let parameters = text_files::parameters(&file.parameter_file).unwrap_or_default();
            let hierarchy = text_files::hierarchy(&file.beside(".hierarchy")).ok();
            identity.time = parameters.time;
            identity.step = parameters.step;
            identity.part = hierarchy.and_then(|hierarchy| file.part(&hierarchy));
        }
        Some(identity)
    }

    fn read(&self, root: &Handle, reading: &mut Reading) {
        reading.describe("Enzo dump");
        let Some(file) = DataFile::of(root) else {
            let message =
                "its name is not NAME.cpuKKKK, so its parameter file and its hierarchy are unknown";
            return reading
                .findings
                .push(Finding::nowhere(&codes::ENZO_TEXT, message).severity(Severity::Warning));
        };
        let parameters = text_files::parameters(&file.parameter_file).and_then(|parameters| {
            if parameters.is_whole { Ok(parameters) } else { Err(Flaw::Cut) }
        });
        let hierarchy = match text_files::hierarchy(&file.beside(".hierarchy")) {
            Err(Flaw::Missing) if file.beside(".hierarchy.hdf5").exists() => {
                Err(Flaw::Unread("there is only its form in HDF5".into()))
            }
            outcome => outcome,
        };
        report_flaws(&file, [parameters.as_ref().err(), hierarchy.as_ref().err()], reading);
        if let Ok(hierarchy) = hierarchy {
            let domain = parameters.as_ref().ok().map(|parameters| parameters.domain);
            let grids = hierarchy.get(&file.number).map_or(&[][..], Vec::as_slice);
            read_grids(root, grids, file.number, domain, reading);
        }
        if let Some(redshift) = parameters.ok().and_then(|parameters| parameters.redshift) {
            reading.summary.add("redshift", redshift);
        }
    }

    fn convention(&self, file_name: &str) -> Option<Convention> {
        let digits = numbers_in(file_name, "*.cpu#")?.pop().filter(|digits| digits.len() >= 4)?;
        Some(Convention {
            role: Role::Restart,
            // Dumps by time, by redshift and for restarts have their own names and counters.
            series: Some("*.cpu*".into()),
            entry: Some(file_name[..digits.start - ".cpu".len()].into()),
            part: Some(digits),
            ..Convention::default()
        })
    }
}

fn report_flaws(file: &DataFile, flaws: [Option<&Flaw>; 2], reading: &mut Reading) {
    let name = file.parameter_file.file_name().unwrap_or_default().to_string_lossy();
    let files = [format!("the parameter file {name}"), format!("the hierarchy {name}.hierarchy")];
    if flaws == [Some(&Flaw::Missing); 2] {
        let message = format!("neither {} nor {} lies beside it", files[0], files[1]);
        return reading
            .findings
            .push(Finding::nowhere(&codes::ENZO_TEXT, message).severity(Severity::Warning));
    }
    for (file, flaw) in files.iter().zip(flaws) {
        let finding = |fault| Finding::nowhere(&codes::ENZO_TEXT, format!("{file} {fault}"));
        match flaw {
            Some(Flaw::Missing) => reading.findings.push(finding("is missing")),
            Some(Flaw::Cut) => reading.findings.push(finding("is cut short or garbled")),
            Some(Flaw::Unread(why)) => reading.findings.leave_unchecked(format!("{file}: {why}")),
            None => {}
        }
    }
}

fn read_grids(
    root: &Handle,
    grids: &[Grid],
    rank: u64,
    domain: Option<Bounds>,
    reading: &mut Reading,
) {
    let mut mesh = Mesh::new("grid", Geometry::Cartesian);
    let mut variables = HashMap::new();
    let mut absent = Vec::new();
    let mut ids = Vec::new();
    let mut masses = Vec::new();
    for grid in grids {
        let position = mesh.boxes.len();
        let writer = u32::try_from(rank).ok();
        mesh.boxes
            .push(MeshBox { writer, ..MeshBox::new(grid.id, grid.level, grid.bounds, grid.cells) });
        let Some(group) = root.get(&format!("Grid{:08}", grid.id)) else {
            absent.push(position);
            continue;
        };
        let mut fields = 0;
        for dataset in group.members(|_| true).sorted_by_key(|dataset| dataset.name != "Density") {
            let Some(id) = reading.array_id(&dataset) else { continue };
            let name = dataset.name.as_str();
            let array = reading.array(id);
            let mut margins = None;
            if name.starts_with("particle_") {
                reading.expect_rows(&[id], grid.particles, "the hierarchy", Severity::Error);
                reading.restart_state([id]);
            } else if array.shape[..] != [grid.particles]
                || cells_of(&array.shape) == Some(grid.cells)
            {
                let stored = cells_of(&array.shape);
                margins = stored.and_then(|stored| margins_between(grid.cells, stored));
                fields += 1;
                if POSITIVE.contains(&name)
                    && stored != Some(grid.cells)
                    && stored != Some(grid.with_ghosts)
                {
                    let [x, y, z] = grid.cells;
                    reading.report_shape(
                        id,
                        &format!("the hierarchy says {z} x {y} x {x}"),
                        Severity::Error,
                    );
                    continue;
                }
            }
            match name {
                "particle_index" => ids.push(id),
                "particle_mass" => masses.push((id, cell_volume(grid))),
                _ => {}
            }
            let margins =
                margins.filter(|_| volume(&grid.cells) > 0 && array.element.number().is_some());
            let variable =
                *variables.entry((name.to_owned(), margins.is_some())).or_insert_with(|| {
                    mesh.add_variable(name, margins.iter().map(|_| name.into()).collect())
                });
            let margins = margins.unwrap_or(NO_MARGINS);
            mesh.arrays.push(by_box(
                id,
                variable,
                position..position + 1,
                volume(&array.shape),
                margins,
            ));
        }
        // Some versions keep the particles in a group of their own.
        let lacks_particles =
            grid.particles > 0 && !group.has("particle_index") && !group.has("Particles");
        if fields < grid.fields || lacks_particles {
            let lacking = if lacks_particles {
                "its particles".into()
            } else {
                format!("some of its {}", text::counted(grid.fields, "field"))
            };
            reading.report_absent(
                format!("{} lacks {lacking}", mesh.name([position])),
                Severity::Warning,
            );
        }
    }
    if !absent.is_empty() {
        let message = format!(
            "the hierarchy lists {} for this file, but the file lacks that",
            mesh.name(absent)
        );
        reading.report_absent(message, Severity::Error);
    }

    reading.state_mesh(mesh, domain, |variable| Claims {
        is_restart_state: !DERIVED.contains(&variable.name.as_str()),
        positive: if POSITIVE.contains(&variable.name.as_str()) { vec![0] } else { Vec::new() },
        ..Claims::default()
    });
    let particles = grids.iter().map(|grid| grid.particles).fold(0, u64::saturating_add);
    reading.summary.add("particles", particles);
    reading.rules.totals.add("particles", particles as f64, Vec::new());
    reading.rules.unique_ids.add(ids);
    reading.rules.positive.add(masses.iter().map(|&(id, _)| id), Severity::Warning);
    if masses.len() == grids.iter().filter(|grid| grid.particles > 0).count() {
        reading.rules.totals.add("mass of particles", 0.0, masses);
    }
}

/// A particle's `particle_mass` is its mass over this.
fn cell_volume(grid: &Grid) -> f64 {
    let widths = (0..3).map(|axis| grid.bounds.size(axis) / grid.cells[axis] as f64);
    widths.filter(|&width| width > 0.0).product()
}
