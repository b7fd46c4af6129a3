//! What the start of a Vlasiator file reveals when there is no footer.
//!
//! Vlasiator begins with the bounding box, the cell edges, the CellIDs and the parameters.

use crate::vlsv::container::header::{HEADER, Header};
use crate::{ByteRange, Number, Source};

const MOST_CELLS_PER_AXIS: u64 = 1 << 24;
/// How far beyond the CellIDs of an unrefined grid the parameters are looked for.
const SEARCHED: u64 = 1 << 20;
/// `time`, `dt`, `timestep`, `fieldSolverSubcycles` and `fileIndex` come before `xmin`.
const BEFORE_BOX: usize = 28;
const PARAMETER_BYTES: usize = BEFORE_BOX + 48;

/// The first arrays of a Vlasiator file, recognised by their values.
#[derive(Clone, Copy, Debug)]
pub struct Start {
    /// The cells along each axis, before refinement.
    pub cells: [u64; 3],
    /// The lower and upper edge along each axis.
    pub ends: Option<[[f64; 2]; 3]>,
    /// The simulated time and the step.
    pub clock: Option<(f64, u64)>,
}

impl Start {
    /// The bytes of the bounding box.
    pub const BBOX: ByteRange = ByteRange { start: HEADER.end, end: HEADER.end + 48 };

    /// The grid's size, if the data begins with a bounding box.
    pub fn cells(source: &Source, header: &Header) -> Option<[u64; 3]> {
        let size = Number::unsigned(8).in_order(header.order);
        let bytes = source.bytes(Self::BBOX).ok()?;
        let sizes: Vec<u64> =
            bytes.chunks(8).filter_map(|bytes| size.value(bytes).as_u64()).collect();
        let [x, y, z, 1, 1, 1] = sizes[..] else { return None };
        Some([x, y, z]).filter(|cells| cells.iter().all(|n| (1..MOST_CELLS_PER_AXIS).contains(n)))
    }

    pub fn read(source: &Source, header: &Header) -> Option<Self> {
        let cells = Self::cells(source, header)?;
        let double = |bytes: &[u8]| Number::F64.in_order(header.order).value(bytes).as_f64();
        let mut at = Self::BBOX.end;
        let [x, y, z] = cells.map(|cells| {
            let [lower, upper] =
                [at, at + 8 * cells].map(|at| double(&source.array::<8>(at).ok()?));
            at += 8 * (cells + 1);
            Some([lower?, upper?]).filter(|[lower, upper]| lower < upper)
        });
        let ends = x.zip(y).zip(z).map(|((x, y), z)| [x, y, z]);
        let ids_end = at.saturating_add(crate::volume(&cells).saturating_mul(8));
        let clock = ends.and_then(|ends| {
            let window =
                source.read_vec(ByteRange::at(ids_end, SEARCHED).clipped_to(source.size())).ok()?;
            let parameters = window.windows(PARAMETER_BYTES).step_by(8).find(|bytes| {
                let stated = bytes[BEFORE_BOX..].chunks(16).zip(ends);
                stated.into_iter().all(|(bytes, [lower, upper])| {
                    let near = |found: f64| (found - upper).abs() <= 1e-6 * (upper - lower);
                    double(bytes) == Some(lower) && double(&bytes[8..]).is_some_and(near)
                })
            })?;
            let step = Number::unsigned(4).in_order(header.order).value(&parameters[16..]);
            double(parameters).filter(|time| time.is_finite()).zip(step.as_u64())
        });
        Some(Start { cells, ends, clock })
    }
}
