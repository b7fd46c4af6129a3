//! The count of cells, and the mass, momentum and energy of the plasma in them, from its moments.

use itertools::Itertools;

use super::config::Config;
use super::restart::variable;
use super::spatial;
use crate::Total;
use crate::vlsv::File;
use crate::vlsv::numbers::{Numbers, batches};

/// A population, or all of them together.
struct Fluid {
    /// The first value of a row is a density, which this factor makes one of mass.
    density: (Numbers, f64),
    motion: Option<Motion>,
}

#[derive(Clone, Copy)]
enum Motion {
    /// From this value of a row on.
    Velocity(Numbers, usize),
    /// The velocity times the density, as before Vlasiator 4.
    Flux(Numbers, usize),
}

/// In SI units, over all cells of the spatial mesh.
pub fn of(file: &File) -> Vec<Total> {
    let Some(ids) = file.run.spatial.ids else { return Vec::new() };
    let mut totals = vec![Total::new("count", ids.rows as f64)];
    totals.extend(sums(file, ids).into_iter().flatten());
    Total::with_energy(totals).collect()
}

fn sums(file: &File, ids: Numbers) -> Option<Vec<Total>> {
    let (grid, source) = (file.run.spatial.grid?, &*file.source);
    let (fluids, pressures) = moments(file, ids.rows);
    let (mut mass, mut momentum, mut kinetic, mut thermal) = (0.0, [0.0; 3], 0.0, 0.0);
    let level_of_ids = |level| {
        let volume: f64 = grid.widths(level).iter().product();
        (grid.first_id(level)..grid.first_id(level + 1), volume)
    };
    let levels = (0..=grid.max_level).map(level_of_ids).collect_vec();
    for rows in batches(0..ids.rows) {
        let read = |table: Numbers| {
            let values = table.floats(source, rows.start * table.width..rows.end * table.width)?;
            Some((values, table.width as usize))
        };
        let volume = |id| Some(levels.iter().find(|(ids, _)| ids.contains(&id))?.1);
        let volumes = ids.integers(source, rows.clone())?.into_iter().map(volume);
        let volumes: Vec<f64> = volumes.collect::<Option<_>>()?;
        for &Fluid { density: (table, factor), motion } in &fluids {
            let (densities, width) = read(table)?;
            let cells = || densities.iter().step_by(width).zip(&volumes);
            mass += factor * cells().map(|(density, volume)| density * volume).sum::<f64>();
            let Some(Motion::Velocity(table, from) | Motion::Flux(table, from)) = motion else {
                continue;
            };
            let (motions, width) = read(table)?;
            // Where there is no plasma, Vlasiator may leave any velocity.
            for ((&density, volume), row) in
                cells().zip(motions.chunks(width)).filter(|((it, _), _)| **it != 0.0)
            {
                let unit = if matches!(motion, Some(Motion::Flux(..))) { density } else { 1.0 };
                for (momentum, velocity) in momentum.iter_mut().zip(&row[from..]) {
                    let (own, velocity) = (factor * density * volume, velocity / unit);
                    *momentum += own * velocity;
                    kinetic += own * velocity * velocity / 2.0;
                }
            }
        }
        for &table in &pressures {
            // Half the trace of the tensor, which is three times a scalar pressure.
            let (values, width) = read(table)?;
            let cells = values.chunks(width).zip(&volumes);
            let sum: f64 = cells.map(|(row, volume)| row.iter().sum::<f64>() * volume).sum();
            thermal += sum * 1.5 / width as f64;
        }
    }
    let mut totals = Vec::from_iter((!fluids.is_empty()).then(|| Total::new("mass", mass)));
    if !fluids.is_empty() && fluids.iter().all(|fluid| fluid.motion.is_some()) {
        totals.extend(Total::momentum(momentum));
        totals.push(Total::new("kinetic_energy", kinetic));
    }
    totals.extend((!pressures.is_empty()).then(|| Total::new("thermal_energy", thermal)));
    Some(totals)
}

/// The fluids that make up the plasma, and the variables that add up to its pressure.
fn moments(file: &File, cells: u64) -> (Vec<Fluid>, Vec<Numbers>) {
    let find = |names: &[&str], width: u64| {
        let mut tables = names.iter().filter_map(|name| file.container.numbers(&variable(name)));
        tables.find(|table| (table.rows, table.width) == (cells, width))
    };
    let config = Config::read(&file.container, &file.source);
    let of_population = |population: &str, names: &[&str], width| {
        names.iter().find_map(|name| find(&[&format!("{population}/{name}")], width))
    };
    let entries = file.container.entries.iter().filter(|entry| entry.mesh() == spatial::NAME);
    let named = entries.filter_map(|entry| Some(entry.name().split_once('/')?.0));
    let stored = file.run.populations.iter().map(|population| &*population.name);
    let populations = named.chain(stored).unique().collect_vec();

    let restart = || {
        let all = find(&["moments"], 5)?;
        Some(vec![Fluid { density: (all, 1.0), motion: Some(Motion::Velocity(all, 1)) }])
    };
    let each = || {
        let fluid = |name: &&str| {
            let density =
                (of_population(name, &["vg_rho", "rho"], 1)?, config.particle_mass(name)?);
            let velocity = of_population(name, &["vg_v", "V"], 3);
            Some(Fluid { density, motion: velocity.map(|table| Motion::Velocity(table, 0)) })
        };
        populations.iter().map(fluid).collect::<Option<Vec<_>>>().filter(|all| !all.is_empty())
    };
    let together = || {
        let motion = find(&["vg_v", "V"], 3).map(|table| Motion::Velocity(table, 0));
        Some(vec![Fluid { density: (find(&["vg_rhom", "rhom"], 1)?, 1.0), motion }])
    };
    let old = || {
        let only = populations.iter().at_most_one().ok()?;
        let mass = config.particle_mass(only.unwrap_or(&"proton"))?;
        let restart = find(&["moments"], 4).map(|all| (all, Some(Motion::Flux(all, 1))));
        let flux = find(&["rho_v"], 3).map(|table| Motion::Flux(table, 0));
        let (density, motion) = restart.or(find(&["rho"], 1).map(|density| (density, flux)))?;
        Some(vec![Fluid { density: (density, mass), motion }])
    };
    let fluids = restart().or_else(each).or_else(together).or_else(old);

    let whole = find(&["pressure"], 3).or(find(&["vg_pressure", "Pressure"], 1));
    let diagonal =
        |name: &&str| of_population(name, &["vg_ptensor_diagonal", "PTensorDiagonal"], 3);
    let pressures =
        whole.map(|table| vec![table]).or_else(|| populations.iter().map(diagonal).collect());
    (fluids.unwrap_or_default(), pressures.unwrap_or_default())
}
