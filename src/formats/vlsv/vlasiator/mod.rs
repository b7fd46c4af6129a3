//! What Vlasiator keeps in a VLSV container, and the rules on it that the metadata decides.

pub mod config;
pub mod domains;
pub mod fsgrid;
pub mod grid;
pub mod ionosphere;
pub mod mesh;
pub mod population;
pub mod restart;
pub mod rows;
pub mod spatial;
pub mod start;
pub mod totals;

use fsgrid::FsGrid;
use ionosphere::Ionosphere;
use population::Population;
use spatial::Spatial;

use super::breach_log::BreachLog;
use super::codes::PARAMETER;
use super::container::{Container, Entry};
use crate::{NonFinite, Severity, text};

/// Tags that Corsair and RHybrid write, whose meshes have the same names but other rules.
const FOREIGN_TAGS: [&str; 5] = ["STATIC", "DYNAMIC", "TIMESERIES", "MESH_NAME", "MESH_ZONES"];

/// What a file is. Nothing in it says so; its arrays show it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    Restart,
    Bulk,
    /// Derived variables on a copy of a Vlasiator mesh, as analysator writes them.
    Sidecar,
    /// Vlasiator's, but the part of the footer that would tell more is lost.
    Unclear,
    /// From another code.
    Foreign,
}

impl FileKind {
    pub fn of(container: &Container) -> Self {
        let has_tag = |tags: &[&str]| container.entries.iter().any(|e| tags.contains(&e.tag()));
        let has_moments =
            restart::MOMENTS.iter().any(|name| container.has(&restart::variable(name)));
        let has_cells = container.has(spatial::CELL_ID) || container.has(spatial::COORDS);
        let is_original = container.footer.as_ref().is_some_and(|footer| footer.is_from_libvlsv());
        let has_own_tables =
            ["fileIndex", "xcells_ini"].iter().any(|name| container.parameter(name).is_some())
                || has_tag(&population::TAGS);
        if has_tag(&FOREIGN_TAGS) {
            FileKind::Foreign
        } else if has_moments && (is_original || has_tag(&population::TAGS)) {
            FileKind::Restart
        } else if !has_own_tables {
            FileKind::Foreign
        } else if !container.is_whole && !container.has(&restart::variable("vg_rhom")) {
            // Only bulk files have that variable; without it, `moments` may be among the lost.
            FileKind::Unclear
        } else if has_cells {
            FileKind::Bulk
        } else if container.has(spatial::MESH_PATH) {
            FileKind::Sidecar
        } else {
            FileKind::Foreign
        }
    }

    /// Whether the rules on Vlasiator's own files hold.
    pub fn has_rules(self) -> bool {
        !matches!(self, FileKind::Sidecar | FileKind::Foreign)
    }

    /// How bad NaN and infinity are in an array of such a file.
    pub fn non_finite(self, entry: &Entry) -> NonFinite {
        let name = entry.name();
        let is_state = [&restart::MOMENTS[..], &restart::PRESSURES, &restart::FIELDS]
            .iter()
            .any(|names| names.contains(&name));
        let is_step_limit = name.to_lowercase().contains("maxdt")
            || name.starts_with("max_") && name.ends_with("_dt");
        match self {
            FileKind::Foreign => NonFinite::SUSPECT,
            FileKind::Restart if is_state || entry.tag() == "BLOCKVARIABLE" => NonFinite::FATAL,
            // "No limit" is the largest double, which becomes infinite in a file of singles.
            _ if is_step_limit => NonFinite { infinity: Severity::Note, ..NonFinite::SUSPECT },
            // Ratios that are 0/0 where nothing precipitates.
            _ if matches!(name, "ig_precipnumflux" | "ig_precipavgenergy") => NonFinite::NORMAL,
            _ => NonFinite::SUSPECT,
        }
    }
}

/// The meshes and populations of a file, as far as they are there and sound.
#[derive(Default)]
pub struct Vlasiator {
    pub spatial: Spatial,
    pub fsgrid: Option<FsGrid>,
    pub ionosphere: Option<Ionosphere>,
    pub populations: Vec<Population>,
}

impl Vlasiator {
    /// Reads the small tables and reports where they disagree.
    pub fn read(container: &Container, report: &mut BreachLog) -> Self {
        let spatial = Spatial::read(container, report);
        check_clock(container, report);
        Vlasiator {
            fsgrid: FsGrid::read(container, spatial.grid.as_ref(), report),
            ionosphere: Ionosphere::read(container, report),
            populations: Population::read_all(container, report),
            spatial,
        }
    }
}

fn check_clock(container: &Container, report: &mut BreachLog) {
    for (name, least) in [("time", f64::MIN), ("t", f64::MIN), ("dt", 0.0)] {
        let Some(parameter) = container.parameter(name) else { continue };
        let value = parameter.value(report.source, 0).and_then(|value| value.as_f64());
        if let Some(value) = value.filter(|value| !(least..=f64::MAX).contains(value)) {
            let expected = if least == 0.0 { "finite and not negative" } else { "finite" };
            let fault = format!("is {}, but must be {expected}", text::float(value));
            let finding = report.about(&PARAMETER, parameter, parameter.range(), &fault);
            report.push(finding.severity(Severity::Error));
        }
    }
}
