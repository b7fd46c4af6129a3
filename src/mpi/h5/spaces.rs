//! Dataspaces and selections, from their description in a blueprint.

use std::ptr::null;

use dumpview_formats::hdf5::rescue::{Cells, Mapping, Shape};
use dumpview_formats::{Dims, volume};
use hdf5::{Dataspace, PropertyList, Result, h5call};
use hdf5_sys::h5p::H5Pset_virtual;
use hdf5_sys::h5s::H5S_seloper_t::{H5S_SELECT_OR, H5S_SELECT_SET};
use hdf5_sys::h5s::*;

use super::c_name;

/// The dataspace of a dataset or an attribute.
pub fn of(shape: &Shape) -> Result<Dataspace> {
    match &shape.dims {
        None => adopt!(Dataspace, H5Screate(H5S_class_t::H5S_NULL)),
        Some(dims) => simple(dims, &shape.limits),
    }
}

/// A dataspace of this extent, which can grow up to the limits.
pub fn simple(dims: &[u64], limits: &[u64]) -> Result<Dataspace> {
    if dims.len() != limits.len() {
        return Err("a shape and its limits differ in rank".into());
    }
    adopt!(Dataspace, H5Screate_simple(dims.len() as i32, dims.as_ptr(), limits.as_ptr()))
}

/// The dataspace of a dataset, with these cells selected.
pub fn selected(shape: &Shape, cells: &Cells) -> Result<Dataspace> {
    let space = of(shape)?;
    let id = space.id();
    if rank_of(cells).is_some_and(|rank| rank != shape.limits.len()) {
        return Err("a selection has the wrong rank".into());
    }
    let slab = |operation, axes: &[[u64; 4]]| {
        let fields: [Dims; 4] = [0, 1, 2, 3].map(|at| axes.iter().map(|axis| axis[at]).collect());
        let [start, stride, count, block] = fields.each_ref().map(|field| field.as_ptr());
        h5call!(H5Sselect_hyperslab(id, operation, start, stride, count, block)).map(drop)
    };
    match cells {
        Cells::All => {}
        Cells::Regular(axes) => slab(H5S_SELECT_SET, axes)?,
        Cells::Points(rank, points) if !points.is_empty() => {
            h5call!(H5Sselect_elements(id, H5S_SELECT_SET, points.len() / rank, points.as_ptr()))?;
        }
        Cells::Nothing | Cells::Points(..) => h5call!(H5Sselect_none(id)).map(drop)?,
        Cells::Blocks(rank, corners) => {
            h5call!(H5Sselect_none(id))?;
            for block in corners.chunks(2 * rank) {
                let axis = |(&first, &last): (&u64, &u64)| {
                    [first, 1, 1, last.saturating_add(1).saturating_sub(first)]
                };
                slab(H5S_SELECT_OR, &Vec::from_iter(block.iter().zip(&block[*rank..]).map(axis)))?;
            }
        }
    }
    Ok(space)
}

/// The dataspace of a dataset, with one box selected.
pub fn with_box(shape: &Shape, start: &[u64], extent: &[u64]) -> Result<Dataspace> {
    let (space, rank) = (of(shape)?, shape.limits.len());
    if start.len() != rank || extent.len() != rank {
        return Err("an index has the wrong rank".into());
    }
    if rank > 0 {
        let (start, count) = (start.as_ptr(), extent.as_ptr());
        h5call!(H5Sselect_hyperslab(space.id(), H5S_SELECT_SET, start, null(), count, null()))?;
    }
    Ok(space)
}

/// Adds a source to the definition of a virtual dataset.
pub fn map(properties: &PropertyList, shape: &Shape, mapping: &Mapping) -> Result<()> {
    let to = selected(shape, &mapping.to)?;
    // The extent of a source is not stored: any will do that has the right number of elements.
    let dims = match (rank_of(&mapping.from), &mapping.to) {
        (Some(rank), _) => Dims::from_elem(1, rank),
        (None, Cells::Regular(axes)) => {
            let once = |count| if count == H5S_UNLIMITED { 1 } else { count };
            axes.iter().map(|&[_, _, count, block]| volume(&[once(count), block])).collect()
        }
        (None, _) => Dims::from_elem(h5call!(H5Sget_select_npoints(to.id()))? as u64, 1),
    };
    let source = Shape { limits: Dims::from_elem(H5S_UNLIMITED, dims.len()), dims: Some(dims) };
    let from = selected(&source, &mapping.from)?;
    let (file, dataset) = (c_name(mapping.file.as_bytes())?, c_name(mapping.dataset.as_bytes())?);
    h5call!(H5Pset_virtual(properties.id(), to.id(), file.as_ptr(), dataset.as_ptr(), from.id()))
        .map(drop)
}

fn rank_of(cells: &Cells) -> Option<usize> {
    match cells {
        Cells::Nothing | Cells::All => None,
        Cells::Points(rank, _) | Cells::Blocks(rank, _) => Some(*rank),
        Cells::Regular(axes) => Some(axes.len()),
    }
}
