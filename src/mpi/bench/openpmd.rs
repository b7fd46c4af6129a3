//! A group-based openPMD 1.1 series with one scalar mesh, through parallel HDF5.

use std::ops::Range;
use std::path::Path;

use dumpview_cli::Failure;
use dumpview_cli::commands::bench::Compression;
use hdf5::dataset::{FillTime, MpioTransferMode};
use hdf5::plist::DatasetTransfer;
use hdf5::types::FixedAscii;
use hdf5::{Dataset, File, H5Type, Hyperslab, Location, OpenMode, SliceOrIndex};
use itertools::Itertools;
use mpi::traits::AsRaw;
use ndarray::{ArrayViewD, IxDyn};

use super::case::Case;
use super::division::Division;
use super::filler::Element;
use super::trial::Trial;
use super::watchdog;
use crate::h5;
use crate::world::World;

const BASE_PATH: &str = "/data/%T/";
const MESH: &str = "meshes/values";

pub fn write<T: Element>(trial: &mut Trial<T>) -> Result<(), Failure> {
    let (world, case, path) = (trial.world, trial.case, &trial.paths[0]);
    let failed = |error| failure(world, path, "write", &error);
    let (file, transfer) = trial.clock.lap(|| {
        let (file, transfer) = open(world, path, OpenMode::CreateExcl).map_err(failed)?;
        describe_series(&file).map(|()| (file, transfer)).map_err(failed)
    })?;
    for iteration in 0..case.iterations {
        let mesh = trial.clock.lap(|| declare::<T>(&file, case, iteration).map_err(failed))?;
        trial.write_block(iteration, |batch, values| {
            let shape = case.division.shape_of(batch.end - batch.start);
            let values = ArrayViewD::from_shape(shape, values).expect("a batch has whole layers");
            let writer = mesh.as_writer().transfer(&transfer);
            writer.write_slice(values, selection(&case.division, batch)).map_err(failed)
        })?;
        trial.close(mesh)?;
    }
    trial.clock.lap(|| file.close().map_err(failed))
}

pub fn read<T: Element>(trial: &mut Trial<T>) -> Result<(), Failure> {
    let (world, case, path) = (trial.world, trial.case, &trial.paths[0]);
    let failed = |error| failure(world, path, "read", &error);
    let (file, transfer) = trial.clock.lap(|| open(world, path, OpenMode::Read).map_err(failed))?;
    for iteration in 0..case.iterations {
        let name = format!("/data/{iteration}/{MESH}");
        let mesh = trial.clock.lap(|| file.dataset(&name).map_err(failed))?;
        trial.read_block(path, iteration, |batch| {
            let reader = mesh.as_reader().transfer(&transfer);
            let values = reader.read_slice::<T, _, IxDyn>(selection(&case.division, batch));
            Ok(values.map_err(failed)?.into_raw_vec_and_offset().0)
        })?;
        trial.close(mesh)?;
    }
    trial.clock.lap(|| file.close().map_err(failed))
}

fn failure(world: World, path: &Path, verb: &str, error: &hdf5::Error) -> Failure {
    let failure = world.failure(path, format!("cannot {verb} it: {}", h5::cause(error)));
    watchdog::start(&failure);
    failure
}

/// The file on all ranks, and the setting that makes transfers collective, as filters require.
fn open(world: World, path: &Path, mode: OpenMode) -> hdf5::Result<(File, DatasetTransfer)> {
    let transfer = DatasetTransfer::build().mpio(MpioTransferMode::Collective).finish()?;
    let (all, name) = (world.communicator(), path.file_name().unwrap_or_default());
    let mut options = File::with_options();
    options.fapl().mpio(all.as_raw(), None);
    Ok((options.open_as(name, mode)?, transfer))
}

fn selection(division: &Division, batch: Range<u64>) -> Hyperslab {
    let mut axes = division.extent.iter().map(|&len| 0..len as usize).collect_vec();
    axes[division.axis] =
        if batch.is_empty() { 0..0 } else { batch.start as usize..batch.end as usize };
    axes.into_iter().map(SliceOrIndex::from).collect_vec().into()
}

fn describe_series(root: &Location) -> hdf5::Result<()> {
    scalar(root, "openPMDextension", 0_u32)?;
    let texts = [
        ("openPMD", "1.1.0"),
        ("basePath", BASE_PATH),
        ("iterationEncoding", "groupBased"),
        ("iterationFormat", BASE_PATH),
        ("meshesPath", "meshes/"),
        ("author", "dumpview bench"),
        ("software", "dumpview"),
        ("softwareVersion", env!("CARGO_PKG_VERSION")),
    ];
    texts.into_iter().try_for_each(|(name, value)| scalar(root, name, text(value)))
}

/// Creates an iteration and its mesh.
fn declare<T: Element>(file: &File, case: &Case, iteration: u32) -> hdf5::Result<Dataset> {
    let (division, axes) = (&case.division, case.division.extent.len());
    let group = file.create_group(&format!("/data/{iteration}"))?;
    for (name, value) in [("time", f64::from(iteration)), ("dt", 1.0), ("timeUnitSI", 1.0)] {
        scalar(&group, name, value)?;
    }
    let mut builder = group.new_dataset::<T>().shape(division.shape_of(division.layers()));
    if let Compression::Deflate(level) = case.compression {
        builder = builder.chunk(division.shape_of(division.chunk_layers)).deflate(level);
    }
    let mesh = builder.fill_time(FillTime::Never).create(MESH)?;
    scalar(&mesh, "geometry", text("cartesian"))?;
    scalar(&mesh, "dataOrder", text("C"))?;
    for (name, value) in [("gridUnitSI", 1.0_f64), ("unitSI", 1.0), ("timeOffset", 0.0)] {
        scalar(&mesh, name, value)?;
    }
    for (name, value) in [("gridSpacing", 1.0_f64), ("gridGlobalOffset", 0.0), ("position", 0.0)] {
        list(&mesh, name, &[value; 3][..axes])?;
    }
    list(&mesh, "axisLabels", &["x", "y", "z"].map(text)[..axes])?;
    list(&mesh, "unitDimension", &[0.0_f64; 7])?;
    Ok(mesh)
}

/// openPMD's strings have a fixed length.
fn text(value: &str) -> FixedAscii<32> {
    FixedAscii::from_ascii(value).expect("the texts above are short and plain")
}

fn scalar<V: H5Type>(object: &Location, name: &str, value: V) -> hdf5::Result<()> {
    object.new_attr::<V>().create(name)?.write_scalar(&value)
}

fn list<V: H5Type>(object: &Location, name: &str, values: &[V]) -> hdf5::Result<()> {
    object.new_attr::<V>().shape(values.len()).create(name)?.write_raw(values)
}
