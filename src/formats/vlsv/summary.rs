//! What `info` shows of a VLSV file.

use itertools::Itertools;

use super::File;
use super::container::Container;
use super::vlasiator::FileKind;
use super::vlasiator::config::Config;
use super::vlasiator::population::Population;
use super::vlasiator::start::Start;
use crate::{Identity, Role, Source, Summary, Value, text};

/// The time, step and role, from the parameters or else from the start of the data.
pub fn identity(
    container: &Container,
    source: &Source,
    kind: FileKind,
    start: Option<&Start>,
) -> Identity {
    let parameter =
        |names: [&str; 2]| names.iter().find_map(|name| container.parameter_value(source, name));
    let clock = start.and_then(|start| start.clock);
    let time =
        parameter(["time", "t"]).and_then(|time| time.as_f64()).filter(|time| time.is_finite());
    let step = parameter(["timestep", "tstep"]).and_then(|step| step.as_u64());
    let role = match kind {
        FileKind::Restart => Role::Restart,
        FileKind::Bulk | FileKind::Sidecar => Role::Output,
        FileKind::Unclear | FileKind::Foreign => Role::Unknown,
    };
    Identity {
        part: None,
        time: time.or(clock.map(|clock| clock.0)),
        step: step.or(clock.map(|clock| clock.1)),
        role,
    }
}

pub fn summarise(file: &File) -> Summary {
    let File { container, source, start, .. } = file;
    let kind = match file.kind {
        FileKind::Restart => "Vlasiator restart",
        FileKind::Bulk => "Vlasiator bulk file",
        FileKind::Sidecar => "Vlasiator sidecar",
        FileKind::Foreign if start.is_none() => "arrays of an unknown code",
        _ if container.footer.is_none() => "Vlasiator file without a footer",
        _ => "Vlasiator file",
    };
    let identity = identity(container, source, file.kind, start.as_ref());
    let mut summary = Summary { kind: kind.into(), identity, ..Summary::default() };
    if let Some(project) = Config::read(container, source).get("", "project") {
        summary.add("project", project);
    }
    for (key, name) in [("dt", "dt"), ("file_index", "fileIndex")] {
        container
            .parameter_value(source, name)
            .into_iter()
            .for_each(|value| summary.add(key, value));
    }
    add_spatial(&mut summary, file);
    add_other_meshes(&mut summary, file);
    add_populations(&mut summary, &file.run.populations);
    if let Some(header) = container.header {
        summary.add("byte_order", header.order_name());
    }
    if let Some(footer) = &container.footer {
        summary.add("footer_offset", footer.range.start);
    }
    summary
}

fn add_spatial(summary: &mut Summary, file: &File) {
    let spatial = &file.run.spatial;
    if let Some(domains) = &spatial.domains {
        summary.add("ranks", domains.ranks.len());
    }
    if let Some(ids) = spatial.ids {
        summary.add("cells", ids.rows);
    }
    let (cells, ends) = match (spatial.grid, file.start) {
        (Some(grid), _) => {
            (grid.cells, Some([0, 1, 2].map(|axis| [grid.lower[axis], grid.upper[axis]])))
        }
        (None, Some(start)) => (start.cells, start.ends),
        (None, None) => return,
    };
    summary.add_worded("grid", Value::list(cells), [text::shape(&cells)]);
    if let Some(grid) = spatial.grid.filter(|grid| grid.max_level > 0) {
        summary.add("max_refinement_level", grid.max_level);
    }
    if let Some(ends) = ends {
        let lines = ends.iter().zip(["x", "y", "z"]).zip(spatial.periodic).map(
            |((ends, axis), periodic)| {
                let [lower, upper] = ends.map(text::short_float);
                format!(
                    "{axis} from {lower} to {upper} m{}",
                    if periodic { ", periodic" } else { "" }
                )
            },
        );
        summary.add_worded("box", Value::list(ends.map(Value::list)), lines);
    }
}

fn add_other_meshes(summary: &mut Summary, file: &File) {
    if let Some(fsgrid) = &file.run.fsgrid {
        let (cells, tasks) = (fsgrid.shape.blocks, fsgrid.decomposition.map(|d| d.tasks));
        let ranks = tasks.map(|tasks| format!(" on {} ranks", text::shape(&tasks)));
        let line = format!("{} cells{}", text::shape(&cells), ranks.unwrap_or_default());
        let value = Value::record([
            ("cells", Value::list(cells)),
            ("decomposition", tasks.map(Value::list).into()),
        ]);
        summary.add_worded("fsgrid", value, [line]);
    }
    if let Some(mesh) = file.run.ionosphere {
        let line = format!(
            "{} on {}",
            text::counted(mesh.triangles, "triangle"),
            text::counted(mesh.nodes, "node")
        );
        let value =
            Value::record([("triangles", mesh.triangles.into()), ("nodes", mesh.nodes.into())]);
        summary.add_worded("ionosphere", value, [line]);
    }
    let meshes = file.container.entries.iter().filter(|entry| entry.tag() == "MESH");
    let meshes = meshes.map(|entry| entry.name()).collect_vec();
    if !meshes.is_empty() {
        summary.add_worded("meshes", Value::list(meshes.clone()), [text::some_of(meshes, 8)]);
    }
}

fn add_populations(summary: &mut Summary, populations: &[Population]) {
    let describe = |population: &Population| {
        let (name, index) = (&population.name, population.index.as_ref());
        let (cells, blocks) =
            (index.map(|index| index.counts.rows), index.map(|index| index.total));
        let mut line = match cells.zip(blocks) {
            None => name.clone(),
            Some((0, _)) => format!("{name}: no distributions stored"),
            Some((cells, blocks)) => {
                format!(
                    "{name}: {} in {}",
                    text::counted(blocks, "velocity block"),
                    text::counted(cells, "cell")
                )
            }
        };
        line.extend(
            population.compression.iter().map(|method| format!(", compressed by {method}")),
        );
        let value = Value::record([
            ("name", name.as_str().into()),
            ("cells", cells.into()),
            ("blocks", blocks.into()),
            ("velocity_grid", population.grid.map(Value::list).into()),
        ]);
        (value, line)
    };
    if !populations.is_empty() {
        let (values, lines): (Vec<_>, Vec<_>) = populations.iter().map(describe).unzip();
        summary.add_worded("populations", Value::List(values), lines);
    }
}
