//! Writes VLSV files as libvlsv lays them out: any arrays, or the files of a Vlasiator run.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufWriter, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::Path;

/// A number that VLSV can hold.
pub trait Stored: Copy {
    const DATATYPE: &str;
    fn append_to(self, bytes: &mut Vec<u8>, big_endian: bool);
}

macro_rules! stored {
    ($($datatype:literal: $($type:ty),*;)*) => {$($(
        impl Stored for $type {
            const DATATYPE: &str = $datatype;
            fn append_to(self, bytes: &mut Vec<u8>, big_endian: bool) {
                bytes.extend(if big_endian { self.to_be_bytes() } else { self.to_le_bytes() });
            }
        }
    )*)*};
}
stored!("uint": u8, u32, u64; "int": i32; "float": f32, f64;);

/// Where everything in a finished file lies.
#[derive(Default)]
pub struct Written {
    /// The bytes of each array, by its path in dumpview.
    pub arrays: BTreeMap<String, Range<u64>>,
}

/// A file that is being written. Dropping it without [`Self::close`] leaves it as a killed job does.
pub struct Writer {
    out: BufWriter<File>,
    big_endian: bool,
    end: u64,
    /// Each element's tag and line.
    elements: Vec<(String, String)>,
    written: Written,
}

impl Writer {
    pub fn create(path: &Path, big_endian: bool) -> Self {
        let mut out = BufWriter::new(File::create(path).unwrap());
        out.write_all(&u64::from(big_endian).to_le_bytes()).unwrap();
        out.write_all(&[0; 8]).unwrap();
        Writer { out, big_endian, end: 16, elements: Vec::new(), written: Written::default() }
    }

    /// Appends an array with `width` values a row.
    pub fn array<T: Stored>(
        &mut self,
        tag: &str,
        attributes: &[(&str, &str)],
        width: u64,
        values: impl IntoIterator<Item = T>,
    ) {
        let (mut bytes, mut len) = (Vec::new(), 0);
        values.into_iter().for_each(|value| {
            value.append_to(&mut bytes, self.big_endian);
            len += 1;
            if bytes.len() >= 1 << 20 {
                self.out.write_all(&bytes).unwrap();
                bytes.clear();
            }
        });
        self.out.write_all(&bytes).unwrap();
        self.list::<T>(tag, attributes, len / width, width);
    }

    /// Appends an array of zeros that takes no space on disk.
    pub fn hole<T: Stored>(&mut self, tag: &str, attributes: &[(&str, &str)], rows: u64) {
        self.list::<T>(tag, attributes, rows, 1);
        self.out.seek(SeekFrom::Start(self.end)).unwrap();
    }

    pub fn parameter(&mut self, name: &str, value: impl Stored) {
        self.array("PARAMETER", &[("name", name)], 1, [value]);
    }

    fn list<T: Stored>(&mut self, tag: &str, attributes: &[(&str, &str)], rows: u64, width: u64) {
        let size = size_of::<T>() as u64;
        let shape = [("arraysize", rows), ("vectorsize", width), ("datasize", size)];
        let mut all = BTreeMap::from(shape.map(|(key, value)| (key, value.to_string())));
        all.insert("datatype", T::DATATYPE.into());
        all.extend(attributes.iter().map(|&(key, value)| (key, value.into())));
        let text: String = all.iter().map(|(key, value)| format!(" {key}=\"{value}\"")).collect();
        self.elements.push((tag.into(), format!("   <{tag}{text}>{}</{tag}>\n", self.end)));

        let names = ["mesh", "name"].into_iter().filter_map(|key| all.get(key));
        let path = names.fold(format!("/{tag}"), |path, name| format!("{path}/{name}"));
        let bytes = self.end..self.end + rows * width * size;
        self.end = bytes.end;
        self.written.arrays.insert(path, bytes);
    }

    /// Writes the footer and its offset.
    pub fn close(mut self) -> Written {
        self.elements.sort_by(|a, b| a.0.cmp(&b.0));
        let lines: String = self.elements.into_iter().map(|(_, line)| line).collect();
        let footer = format!("<VLSV>\n{lines}</VLSV>\n");
        self.out.write_all(footer.as_bytes()).unwrap();
        let mut offset = Vec::new();
        self.end.append_to(&mut offset, self.big_endian);
        self.out.seek(SeekFrom::Start(8)).unwrap();
        self.out.write_all(&offset).unwrap();
        self.out.flush().unwrap();
        self.written
    }
}

const GRID: (&str, &str) = ("mesh", "SpatialGrid");
const FSGRID: (&str, &str) = ("mesh", "fsgrid");
const CELL_WIDTH: f64 = 1e6;
const PROTON_MASS: f64 = 1.672_621_58e-27;
/// Each population's name and mass in protons.
const POPULATIONS: [(&str, f64); 2] = [("proton", 1.0), ("helium", 4.0)];
const VELOCITY_BLOCKS: u64 = 50;
const VELOCITY_CELL_WIDTH: f64 = 3e4;

/// A Vlasiator 5.4 run on an unrefined periodic grid, with protons and helium. CellIDs ascend.
#[derive(Clone, Copy)]
pub struct Run {
    pub cells: [u64; 3],
    /// At most the cells along x.
    pub ranks: u64,
    /// The time is a quarter of it. Values and block counts change with it.
    pub step: u32,
    /// About how many velocity blocks a cell has of protons; of helium it has half as many.
    pub blocks_per_cell: u64,
    pub big_endian: bool,
}

impl Default for Run {
    fn default() -> Self {
        Run { cells: [8, 6, 4], ranks: 4, step: 400, blocks_per_cell: 16, big_endian: false }
    }
}

impl Run {
    /// A run whose restart has about this size, with as many blocks a cell as production runs.
    #[allow(dead_code, reason = "only the benchmark needs it")]
    pub fn with_restart_of(bytes: u64) -> Self {
        let blocks_per_cell = 1000;
        let layers = bytes / (blocks_per_cell * 3 / 2 * 260) / (16 * 4);
        Run { cells: [16, 4, layers.max(1)], ranks: 16, blocks_per_cell, ..Run::default() }
    }

    pub fn cell_count(&self) -> u64 {
        self.cells.iter().product()
    }

    /// Writes a bulk file with `fg_b` and this many more vector variables `vg_0`, `vg_1`, ...
    #[allow(dead_code, reason = "only the benchmark needs it")]
    pub fn write_bulk(&self, path: &Path, variables: u64) -> Written {
        let mut file = self.begin(path);
        self.variable(&mut file, FSGRID, "fg_b", 3, |cell| self.plain(cell));
        for number in 0..variables {
            let name = format!("vg_{number}");
            self.variable(&mut file, GRID, &name, 3, |cell| self.plain(cell) + number as f64);
        }
        file.close()
    }

    /// Writes a restart whose moments are those of its distributions.
    pub fn write_restart(&self, path: &Path) -> Written {
        let mut file = self.begin(path);
        let config = "project = Flowthrough\n[helium_properties]\nmass = 4\nmass_units = PROTON\n";
        file.array("CONFIG", &[("name", "config_file")], 1, config.bytes());
        let densities: Vec<f64> =
            (0..self.cell_count()).map(|cell| self.mass_density(cell)).collect();
        for (family, width) in [("moments", 5), ("pressure", 3)] {
            for name in ["", "_dt2", "_r", "_v"].map(|suffix| format!("{family}{suffix}")) {
                self.variable(&mut file, GRID, &name, width, |cell| densities[cell as usize]);
            }
        }
        for name in ["LB_weight", "max_v_dt", "max_r_dt", "max_fields_dt"] {
            self.variable(&mut file, GRID, name, 1, |cell| self.plain(cell));
        }
        self.variable(&mut file, GRID, "vg_drift", 3, |_| 0.0);
        let ranks = (0..self.ranks).flat_map(|rank| self.share(rank).map(move |_| rank as i32));
        file.array("VARIABLE", &[GRID, ("name", "vg_rank")], 1, ranks);
        for (name, value) in [("vg_boundarytype", 1), ("vg_boundarylayer", 0)] {
            file.array("VARIABLE", &[GRID, ("name", name)], 1, densities.iter().map(|_| value));
        }
        for name in ["fg_E", "fg_PERB"] {
            self.variable(&mut file, FSGRID, name, 3, |cell| self.plain(cell));
        }
        (0..POPULATIONS.len()).for_each(|population| self.distributions(&mut file, population));
        file.close()
    }

    /// Starts a file with the meshes and parameters that both kinds have.
    pub fn begin(&self, path: &Path) -> Writer {
        self.begin_with(path, &Vec::from_iter(1..=self.cell_count()))
    }

    /// The same with the cells in another order.
    pub fn begin_with(&self, path: &Path, cell_ids: &[u64]) -> Writer {
        let mut file = Writer::create(path, self.big_endian);
        write_box(&mut file, "SpatialGrid", self.cells, 1, CELL_WIDTH);
        file.array("VARIABLE", &[GRID, ("name", "CellID")], 1, cell_ids.iter().copied());
        self.parameters(&mut file);
        let periodic = ["xperiodic", "yperiodic", "zperiodic"].map(|key| (key, "yes"));
        let own = [("name", "SpatialGrid"), ("type", "amr_ucd"), ("max_refinement_level", "0")];
        file.array("MESH", &[own, periodic].concat(), 1, cell_ids.iter().map(|id| id - 1));
        let sizes = (0..self.ranks).flat_map(|rank| [self.share(rank).count() as u32, 0]);
        file.array("MESH_DOMAIN_SIZES", &[GRID], 2, sizes);
        self.field_mesh(&mut file);
        file
    }

    fn parameters(&self, file: &mut Writer) {
        file.parameter("time", f64::from(self.step) / 4.0);
        file.parameter("dt", 0.25f64);
        for (name, value) in
            [("timestep", self.step), ("fieldSolverSubcycles", 1), ("fileIndex", 0)]
        {
            file.parameter(name, value);
        }
        for (axis, cells) in ["x", "y", "z"].into_iter().zip(self.cells) {
            file.parameter(&format!("{axis}min"), -(cells as f64) * CELL_WIDTH / 2.0);
            file.parameter(&format!("{axis}max"), cells as f64 * CELL_WIDTH / 2.0);
        }
        for (axis, cells) in ["x", "y", "z"].into_iter().zip(self.cells) {
            file.parameter(&format!("{axis}cells_ini"), cells as u32);
        }
        file.parameter("velocity_block_width", 4i32);
        file.parameter("version", 3f32);
    }

    /// The field solver's mesh, cut into slabs along x.
    fn field_mesh(&self, file: &mut Writer) {
        let [along_x, along_y, along_z] = self.cells;
        let edge = |rank: u64| rank * (along_x / self.ranks) + rank.min(along_x % self.ranks);
        let slabs = || (0..self.ranks).map(|rank| edge(rank)..edge(rank + 1));
        write_box(file, "fsgrid", self.cells, 1, CELL_WIDTH);
        let sizes = slabs().flat_map(|slab| [(slab.end - slab.start) * along_y * along_z, 0]);
        file.array("MESH_DOMAIN_SIZES", &[FSGRID], 2, sizes);
        file.parameter("numWritingRanks", self.ranks as i32);
        file.array("MESH_DECOMPOSITION", &[FSGRID], 1, [self.ranks as i32, 1, 1]);
        let cells = slabs().flat_map(|slab| {
            let lines = 0..along_y * along_z;
            lines.flat_map(move |line| slab.clone().map(move |x| (x + along_x * line) as i32))
        });
        file.array("MESH", &[("name", "fsgrid"), ("type", "multi_ucd")], 1, cells);
    }

    /// The rows of a rank's cells.
    pub fn share(&self, rank: u64) -> Range<u64> {
        self.cell_count() * rank / self.ranks..self.cell_count() * (rank + 1) / self.ranks
    }

    /// Writes a variable whose component `j` is `j + 1` times the value of its row.
    fn variable(
        &self,
        file: &mut Writer,
        mesh: (&str, &str),
        name: &str,
        width: u64,
        value: impl Fn(u64) -> f64,
    ) {
        let rows = (0..self.cell_count()).map(value);
        let values = rows.flat_map(|value| (1..=width).map(move |factor| value * factor as f64));
        file.array("VARIABLE", &[mesh, ("name", name), ("unit", "")], width, values);
    }

    fn plain(&self, row: u64) -> f64 {
        (row + 1) as f64 / 3.0 + f64::from(self.step)
    }

    /// How many blocks the cell in a row has of a population: 0 for protons, 1 for helium.
    pub fn blocks_of(&self, population: usize, row: u64) -> u64 {
        (self.blocks_per_cell >> population) + (row + u64::from(self.step)) % 5
    }

    /// A cell's phase-space density. One block in eight is zero, as at the rim of a sparse one.
    fn distribution(&self, population: usize, row: u64) -> impl Iterator<Item = f32> + use<> {
        let scale =
            1e-12 * (1 + (row + u64::from(self.step)) % 7) as f32 / (1 + 9 * population) as f32;
        let block = move |block: u64| {
            let height = if block % 8 == 7 { 0.0 } else { scale / (1 + block % 13) as f32 };
            (0..64u8).map(move |cell| height * (1.1 + f32::from(cell) / 61.0))
        };
        (0..self.blocks_of(population, row)).flat_map(block)
    }

    fn mass_density(&self, row: u64) -> f64 {
        let sum = |population| self.distribution(population, row).map(f64::from).sum::<f64>();
        let masses =
            POPULATIONS.iter().enumerate().map(|(population, (_, mass))| mass * sum(population));
        masses.sum::<f64>() * PROTON_MASS * VELOCITY_CELL_WIDTH.powi(3)
    }

    fn distributions(&self, file: &mut Writer, population: usize) {
        let (name, rows) = (POPULATIONS[population].0, 0..self.cell_count());
        let own = [GRID, ("name", name)];
        file.array("CELLSWITHBLOCKS", &own, 1, 1..=rows.end);
        file.array(
            "BLOCKSPERCELL",
            &own,
            1,
            rows.clone().map(|row| self.blocks_of(population, row) as u32),
        );
        write_box(file, name, [VELOCITY_BLOCKS; 3], 4, VELOCITY_CELL_WIDTH);
        // A prime stride visits the grid out of order, and no block twice.
        let id = |row: u64, block: u64| ((row + 7919 * block) % VELOCITY_BLOCKS.pow(3)) as u32;
        let ids = |row| (0..self.blocks_of(population, row)).map(move |block| id(row, block));
        file.array("BLOCKIDS", &own, 1, rows.clone().flat_map(ids));
        file.array(
            "BLOCKVARIABLE",
            &own,
            64,
            rows.flat_map(|row| self.distribution(population, row)),
        );
    }
}

/// Writes the bounding box and the edges of a mesh that is centred on the origin.
fn write_box(file: &mut Writer, mesh: &str, blocks: [u64; 3], block_width: u64, cell_width: f64) {
    let mesh = [("mesh", mesh)];
    file.array("MESH_BBOX", &mesh, 1, [blocks, [block_width; 3]].concat());
    for (axis, cells) in ["X", "Y", "Z"].into_iter().zip(blocks.map(|blocks| blocks * block_width))
    {
        let edges = (0..=cells).map(|edge| (edge as f64 - cells as f64 / 2.0) * cell_width);
        file.array(&format!("MESH_NODE_CRDS_{axis}"), &mesh, 1, edges);
    }
}
