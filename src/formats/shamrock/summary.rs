//! What `info` shows of a dump.

use itertools::Itertools;

use super::dump::Dump;
use super::solver::Model;
use crate::{Identity, Role, Summary, Value, text};

const SHOWN_SINKS: usize = 3;

pub fn of(dump: &Dump) -> Summary {
    let mut summary = Summary {
        kind: dump.solver.model.map_or("dump".into(), |model| format!("{} dump", model.name())),
        identity: Identity { time: dump.clock.time, step: None, role: Role::Restart, part: None },
        ..Summary::default()
    };
    if let Some(model) = dump.solver.model {
        summary.add("model", model.name());
    }
    if let Some(dt) = dump.clock.dt {
        let words = match dt {
            0.0 => "0 (no step taken yet)".into(),
            f64::MAX => "unlimited".into(),
            _ => text::float(dt),
        };
        summary.add_worded("dt", dt, [words]);
    }
    add_contents(dump, &mut summary);
    add_settings(dump, &mut summary);
    add_sinks(dump, &mut summary);
    summary
}

fn add_contents(dump: &Dump, summary: &mut Summary) {
    if !dump.payloads.is_empty() {
        let cells = if dump.solver.model == Some(Model::Godunov) { " of 8 cells" } else { "" };
        summary.add_worded("objects", dump.objects(), [dump.counted(dump.objects()) + cells]);
        let mut words = text::count(dump.payloads.len());
        let (fewest, most) =
            dump.payloads.iter().map(|p| p.objects).minmax().into_option().unwrap_or_default();
        if dump.payloads.len() > 1 {
            words += &format!(", with {} to {} each", text::count(fewest), dump.counted(most));
        }
        match dump.payloads.iter().filter(|payload| payload.objects == 0).count() {
            0 => {}
            empty => words += &format!("; {} empty", text::count(empty)),
        }
        summary.add_worded("patches", dump.payloads.len(), [words]);
    }
    if let Some(highest) =
        dump.list.iter().flat_map(|list| list.live()).filter_map(|patch| patch.owner()).max()
    {
        summary.add_worded(
            "ranks",
            highest + 1,
            [format!("at least {}", text::count(highest + 1))],
        );
    }
    if let Some((roots, depth)) = dump.tree_shape {
        summary.add_worded(
            "tree_depth",
            depth,
            [format!("{depth}, below {}", text::counted(roots, "root"))],
        );
    }
    if !dump.fields.0.is_empty() {
        let names = || dump.fields.0.iter().map(|field| field.name.as_str());
        summary.add_worded("fields", Value::list(names()), [text::some_of(names(), 30)]);
    }
    if let Some(sim_box) = &dump.sim_box {
        let [low, high] = sim_box.bounds;
        let words = format!("{} to {}", point(low), point(high));
        summary.add_worded("box", Value::list(sim_box.bounds.map(Value::list)), [words]);
    }
    if !dump.table.entries.is_empty() {
        summary.add("offsets", if dump.table.legacy_gap.is_some() { "legacy" } else { "current" });
    }
}

fn add_settings(dump: &Dump, summary: &mut Summary) {
    let config = &dump.solver.config;
    let named = [
        ("kernel", &config["kernel_id"]),
        ("equation_of_state", &config["eos_config"]["eos_type"]),
        ("boundary", &config["boundary_config"]["bc_type"]),
        ("riemann_solver", &config["riemann_config"]["riemann_type"]),
        ("riemann_solver", &config["hydro_riemann_solver"]),
    ];
    for (key, name) in named.into_iter().filter_map(|(key, name)| Some((key, name.as_str()?))) {
        summary.add(key, name);
    }
    let numbers = [
        ("particle_mass", config["gpart_mass"].as_f64()),
        ("grid_spacing", config["grid_coord_to_pos_fact"].as_f64()),
        ("cfl_multiplier", dump.clock.cfl_multiplier),
    ];
    for (key, number) in numbers.into_iter().filter_map(|(key, number)| Some((key, number?))) {
        summary.add_worded(key, number, [text::short_float(number)]);
    }
    let units = [("time", "s"), ("length", "m"), ("mass", "kg")];
    let units = units.iter().filter_map(|(name, si)| {
        Some((*name, config["unit_sys"][format!("unit_{name}")].as_f64()?, si))
    });
    let words = units
        .clone()
        .map(|(name, scale, si)| format!("{name} {} {si}", text::short_float(scale)))
        .join(", ");
    if !words.is_empty() {
        let scales = units.map(|(name, scale, _)| (name, scale.into()));
        summary.add_worded("units", Value::record(scales), [words]);
    }
}

fn add_sinks(dump: &Dump, summary: &mut Summary) {
    if dump.solver.model == Some(Model::Sph) {
        let shown = dump.sinks.iter().take(SHOWN_SINKS);
        let lines = shown
            .map(|sink| format!("mass {} at {}", text::short_float(sink.mass), point(sink.pos)));
        summary.add_worded(
            "sinks",
            dump.sinks.len(),
            [text::count(dump.sinks.len())].into_iter().chain(lines),
        );
    }
}

fn point(coordinates: [f64; 3]) -> String {
    format!("({})", coordinates.map(text::short_float).join(", "))
}
