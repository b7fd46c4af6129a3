//! What Vlasiator needs in order to restart from a file.

use itertools::Itertools;

use super::Vlasiator;
use super::population::TAGS;
use super::spatial::CELL_ID;
use crate::vlsv::breach_log::BreachLog;
use crate::vlsv::codes::{BLOCK_TABLES, DOMAINS, MEND_FOOTER, OLD_RESTART, RESTART_INCOMPLETE};
use crate::vlsv::container::Container;
use crate::{ByteRange, Finding, text};

pub const MOMENTS: [&str; 4] = ["moments", "moments_dt2", "moments_r", "moments_v"];
pub const PRESSURES: [&str; 4] = ["pressure", "pressure_dt2", "pressure_r", "pressure_v"];
pub const FIELDS: [&str; 2] = ["fg_E", "fg_PERB"];
const SCALARS: [&str; 4] = ["LB_weight", "max_v_dt", "max_r_dt", "max_fields_dt"];
const PARAMETERS: [&str; 13] = [
    "time",
    "timestep",
    "dt",
    "numWritingRanks",
    "xmin",
    "xmax",
    "ymin",
    "ymax",
    "zmin",
    "zmax",
    "xcells_ini",
    "ycells_ini",
    "zcells_ini",
];
const DRIFT: &str = "/VARIABLE/SpatialGrid/vg_drift";

/// The path of a variable of the spatial mesh.
pub fn variable(name: &str) -> String {
    format!("/VARIABLE/SpatialGrid/{name}")
}

/// Checks a restart, and returns the gaps that its missing arrays account for.
pub fn check(run: &Vlasiator, container: &Container, report: &mut BreachLog) -> Vec<ByteRange> {
    check_tables(run, report);
    // What earlier versions need differs from release to release, and the file does not say which.
    let is_version_5 =
        container.has("/MESH_BBOX/fsgrid") || container.has("/PARAMETER/numWritingRanks");
    if !is_version_5 {
        return Vec::new();
    }
    if let Some(domains) = run.spatial.domains.as_ref().filter(|all| all.ghost_count() > 0) {
        report.flag(&DOMAINS, domains.table, "gives ghosts, which a restart never has");
    }
    let mut missing = Vec::new();
    for (path, width) in required(run, container) {
        match (container.entry(&path), width) {
            (None, _) => missing.push(path),
            (Some(entry), Some(width)) if entry.width != width && !entry.lost => {
                let fault =
                    format!("has {} values a row, but Vlasiator reads {width}", entry.width);
                report.push_plain(entry.finding(&RESTART_INCOMPLETE, entry.element.range, &fault));
            }
            _ => {}
        }
    }
    if missing.is_empty() || !container.is_whole {
        return Vec::new();
    }
    let gaps = container.gaps();
    report.push_plain(missing_arrays(container, missing, &gaps));
    gaps
}

fn check_tables(run: &Vlasiator, report: &mut BreachLog) {
    for population in &run.populations {
        if let Some(ids) = population.ids.filter(|ids| ids.number.size != 4) {
            let fault = format!("has ids of {} bytes, but Vlasiator reads 4", ids.number.size);
            report.flag(&RESTART_INCOMPLETE, ids, &fault);
        }
        if let (Some(stored), Some(all), Some(_)) =
            (population.cells, run.spatial.ids, &population.index)
            && stored.rows != all.rows
        {
            let (found, all) = (text::counted(stored.rows, "cell"), text::count(all.rows));
            report.flag(
                &BLOCK_TABLES,
                stored,
                &format!("lists {found}, but a restart has all {all}"),
            );
        }
    }
}

/// The arrays that Vlasiator 5 reads, with the values a row where it insists on them.
fn required(run: &Vlasiator, container: &Container) -> Vec<(String, Option<u64>)> {
    let groups: &[(&[&str], u64)] = match container.has(&variable("EJE")) {
        // eVlasiator, the branch for electrons.
        true => &[(&MOMENTS, 0), (&PRESSURES, 0)],
        false => &[(&MOMENTS, 5), (&PRESSURES, 3), (&SCALARS, 1), (&["vg_drift"], 3)],
    };
    let variables = groups.iter().flat_map(|&(names, width)| {
        names.iter().map(move |name| (variable(name), Some(width).filter(|&width| width > 0)))
    });
    let mut required = variables.collect_vec();
    required.extend(FIELDS.map(|name| (format!("/VARIABLE/fsgrid/{name}"), Some(3))));
    let mut paths = vec![CELL_ID.into(), "/MESH_DOMAIN_SIZES/SpatialGrid".into()];
    paths.extend(PARAMETERS.map(|name| format!("/PARAMETER/{name}")));
    if run.populations.is_empty() && !container.entries.iter().any(|e| e.tag() == "BLOCKVARIABLE") {
        paths.push("/BLOCKVARIABLE".into());
    }
    for population in run.populations.iter().filter(|population| population.compression.is_none()) {
        paths.extend(TAGS[1..].iter().map(|tag| format!("/{tag}/SpatialGrid/{}", population.name)));
    }
    required.into_iter().chain(paths.into_iter().map(|path| (path, None))).collect()
}

fn missing_arrays(container: &Container, missing: Vec<String>, gaps: &[ByteRange]) -> Finding {
    let footer = container.footer.as_ref().map(|footer| footer.range).unwrap_or_default();
    let is_recent = container.has("/PARAMETER/velocity_block_width");
    if missing == [DRIFT] && gaps.is_empty() && !is_recent {
        let message = format!("there is no {DRIFT}, which Vlasiator reads since version 5.3");
        return Finding::new(&OLD_RESTART, footer, message);
    }
    let mut message =
        format!("the footer lacks {}, which Vlasiator reads", text::some_of(&missing, 4));
    if let Some(gap) = gaps.first() {
        message += &format!("; no array claims {gap}");
    }
    let finding = Finding::new(&RESTART_INCOMPLETE, *gaps.first().unwrap_or(&footer), message);
    let finding = if gaps.is_empty() { finding } else { finding.remedy(MEND_FOOTER) };
    finding.at_spots(gaps.iter().copied()).hitting(missing)
}
