//! VLSV files, in libvlsv's order of events: the header, the arrays by all ranks together, the
//! footer, and last the footer's offset. Each layer is a cell of a one-dimensional grid, and its
//! values are that cell's row of one vector variable.

use std::ops::Range;

use dumpview_cli::Failure;
use itertools::Itertools;

use super::division::Division;
use super::filler::Element;
use super::trial::Trial;
use crate::file::SharedFile;
use crate::world::World;

const HEADER_SIZE: u64 = 16;
const ON_GRID: &str = r#"mesh="SpatialGrid""#;
const GRID: &str = r#"max_refinement_level="0" name="SpatialGrid" type="amr_ucd" xperiodic="no" yperiodic="no" zperiodic="no""#;

pub fn write<T: Element>(trial: &mut Trial<T>) -> Result<(), Failure> {
    let (world, division) = (trial.world, &trial.case.division);
    for (iteration, path) in (0..).zip(trial.paths) {
        let file = trial.create(path)?;
        let mut arrays = Arrays { file: &file, world, end: HEADER_SIZE, footer: Vec::new() };
        let variable = format!(r#"{ON_GRID} name="vg_values""#);
        arrays.list::<T>("VARIABLE", &variable, division.layers(), division.layer_len);
        trial.clock.lap(|| arrays.header(0))?;
        trial.write_block(iteration, |batch, values| {
            file.write_all(start_of(division, &batch), bytemuck::cast_slice(values))
        })?;
        trial.clock.lap(|| {
            arrays.grid(division)?;
            arrays.parameters(division, iteration)?;
            arrays.finish()
        })?;
        trial.close(file)?;
    }
    Ok(())
}

pub fn read<T: Element>(trial: &mut Trial<T>) -> Result<(), Failure> {
    let division = &trial.case.division;
    trial.read_files(|batch| start_of(division, batch))
}

/// The variable is the first array.
fn start_of(division: &Division, batch: &Range<u64>) -> u64 {
    HEADER_SIZE + division.bytes_of(0..batch.start)
}

/// The arrays of a file that is being written. All ranks make the same calls.
struct Arrays<'a> {
    file: &'a SharedFile,
    world: World,
    end: u64,
    footer: Vec<String>,
}

impl Arrays<'_> {
    /// Enters the next array in the footer, and returns its offset.
    fn list<V: Element>(&mut self, tag: &str, attributes: &str, rows: u64, width: u64) -> u64 {
        let (kind, size, start) = (V::VLSV_TYPE, size_of::<V>() as u64, self.end);
        self.footer.push(format!(
            "   <{tag} arraysize=\"{rows}\" datasize=\"{size}\" datatype=\"{kind}\" {attributes} \
             vectorsize=\"{width}\">{start}</{tag}>\n"
        ));
        self.end += rows * width * size;
        start
    }

    fn write_on_root(&self, offset: u64, bytes: &[u8]) -> Result<(), Failure> {
        self.world.on_root(|| self.file.write_at(offset, bytes)).map(drop)
    }

    /// A small array, which the root writes.
    fn table<V: Element>(
        &mut self,
        tag: &str,
        attributes: &str,
        width: u64,
        values: &[V],
    ) -> Result<(), Failure> {
        let start = self.list::<V>(tag, attributes, values.len() as u64 / width, width);
        self.write_on_root(start, bytemuck::cast_slice(values))
    }

    /// An array of `rows` values, of which this rank writes its own.
    fn column<V: Element>(
        &mut self,
        (tag, attributes): (&str, &str),
        rows: u64,
        own: Range<u64>,
        value: fn(u64) -> V,
    ) -> Result<(), Failure> {
        const AT_ONCE: u64 = 1 << 20;
        let start = self.list::<V>(tag, attributes, rows, 1);
        let written = own.clone().step_by(AT_ONCE as usize).try_for_each(|first| {
            let values = (first..own.end.min(first + AT_ONCE)).map(value).collect_vec();
            self.file.write_at(start + first * size_of::<V>() as u64, bytemuck::cast_slice(&values))
        });
        self.world.agree(written)
    }

    fn grid(&mut self, division: &Division) -> Result<(), Failure> {
        let (cells, own) = (division.layers(), division.block(self.world.rank()));
        self.table("MESH_BBOX", ON_GRID, 1, &[cells, 1, 1, 1, 1, 1])?;
        let edges = own.start + u64::from(!self.world.is_root())..own.end + 1;
        self.column(("MESH_NODE_CRDS_X", ON_GRID), cells + 1, edges, |edge| edge as f64)?;
        self.table("MESH_NODE_CRDS_Y", ON_GRID, 1, &[0.0_f64, 1.0])?;
        self.table("MESH_NODE_CRDS_Z", ON_GRID, 1, &[0.0_f64, 1.0])?;
        let ids = format!(r#"{ON_GRID} name="CellID""#);
        self.column(("VARIABLE", &ids), cells, own.clone(), |cell| cell + 1)?;
        self.column(("MESH", GRID), cells, own, |cell| cell)?;
        let blocks = (0..division.ranks).map(|rank| division.block(rank));
        let domains = blocks.flat_map(|block| [block.end - block.start, 0]).collect_vec();
        self.table("MESH_DOMAIN_SIZES", ON_GRID, 2, &domains)?;
        self.table::<u64>("MESH_GHOST_DOMAINS", ON_GRID, 1, &[])?;
        self.table::<u64>("MESH_GHOST_LOCALIDS", ON_GRID, 1, &[])
    }

    fn parameters(&mut self, division: &Division, iteration: u32) -> Result<(), Failure> {
        self.parameter("time", f64::from(iteration))?;
        self.parameter("dt", 1.0_f64)?;
        self.parameter("timestep", iteration)?;
        self.parameter("fileIndex", iteration)?;
        [("x", division.layers()), ("y", 1), ("z", 1)].into_iter().try_for_each(|(axis, cells)| {
            self.parameter(&format!("{axis}min"), 0.0_f64)?;
            self.parameter(&format!("{axis}max"), cells as f64)?;
            self.parameter(&format!("{axis}cells_ini"), cells)
        })
    }

    fn parameter(&mut self, name: &str, value: impl Element) -> Result<(), Failure> {
        self.table("PARAMETER", &format!(r#"name="{name}""#), 1, &[value])
    }

    fn header(&self, footer_offset: u64) -> Result<(), Failure> {
        let order = u64::from(cfg!(target_endian = "big")).to_le_bytes();
        self.write_on_root(0, &[order, footer_offset.to_ne_bytes()].concat())
    }

    fn finish(self) -> Result<(), Failure> {
        let footer = format!("<VLSV>\n{}</VLSV>\n", self.footer.iter().sorted().join(""));
        self.write_on_root(self.end, footer.as_bytes())?;
        self.header(self.end)
    }
}
