//! The shape of a virtual dataset that grows with its sources, as libhdf5 works it out on opening.

use std::sync::Arc;

use super::disk::header::Header;
use super::disk::message::{self, dataspace::Dataspace};
use super::disk::selection::Selection;
use super::file::File;
use super::sources::{SAME_FILE, SourceFile};
use crate::{Dims, Source};

/// The most sources that are opened for one file.
pub const MAX_OPENED: u64 = 1 << 14;

/// Sets each unlimited axis to the furthest that any source reaches. It stays as stored if that
/// takes more than the `allowance` of sources.
pub fn update(
    file: &File,
    shape: &mut Dims,
    sources: &[SourceFile],
    allowance: &mut u64,
) -> Option<()> {
    let (mut reach, mut grows) = (Dims::from_elem(0, shape.len()), vec![false; shape.len()]);
    for source in sources {
        let Some((from, to)) = &source.selections else { continue };
        reach.iter_mut().zip(&to.ends).for_each(|(reach, end)| *reach = (*reach).max(*end));
        let Some(growth) = to.growth.filter(|growth| growth.axis < shape.len()) else { continue };
        let slices = match source.is_pattern() {
            true => count_numbered(file, source, allowance)?.saturating_mul(growth.block),
            false => count_slices(file, source, from, allowance)?,
        };
        (reach[growth.axis], grows[growth.axis]) =
            (reach[growth.axis].max(growth.end_of(slices)), true);
    }
    (0..shape.len()).filter(|&axis| grows[axis]).for_each(|axis| shape[axis] = reach[axis]);
    Some(())
}

/// How many of the numbered sources exist, counting from 0 up to the first that does not.
fn count_numbered(file: &File, source: &SourceFile, allowance: &mut u64) -> Option<u64> {
    let mut count = 0;
    loop {
        *allowance = allowance.checked_sub(1)?;
        if shape_of(file, &source.numbered(count)).is_none() {
            return Some(count);
        }
        count += 1;
    }
}

fn count_slices(
    file: &File,
    source: &SourceFile,
    from: &Selection,
    allowance: &mut u64,
) -> Option<u64> {
    *allowance = allowance.checked_sub(1)?;
    let slices = || {
        Some(
            from.growth?
                .slices_before(*shape_of(file, &source.numbered(0))?.get(from.growth?.axis)?),
        )
    };
    Some(slices().unwrap_or(0))
}

fn shape_of(referrer: &File, source: &SourceFile) -> Option<Dims> {
    let other;
    let file = if source.name == SAME_FILE {
        referrer
    } else {
        let opened = Source::open(&source.find_beside(referrer.source.path())?).ok()?;
        other = File::open(&Arc::new(opened), None).0?;
        &other
    };
    let (probe, at) = (file.probe(), file.resolve(file.superblock.root, source.dataset.as_ref()?)?);
    let dataspace = Header::read(&probe, at).ok()?.parse_first(message::DATASPACE, Dataspace::read);
    Some(dataspace.ok()??.shape)
}
