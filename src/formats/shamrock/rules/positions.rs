//! Every object lies in the domain, and in its own patch.

use serde::{Deserialize, Serialize};

use crate::shamrock::codes;
use crate::shamrock::dump::Dump;
use crate::shamrock::sim_box::Bounds;
use crate::values::{Breaches, Piece, Scalar, Unaligned, vectorised};
use crate::{ByteRange, Findings, Layout, Remedy, Severity, with_values};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Fault {
    AtOrigin,
    NoVolume,
    OutsideDomain,
    OutsidePatch,
}

#[derive(Serialize, Deserialize)]
pub struct Positions {
    pub domain: Bounds,
    /// By the position of the payload; the whole domain for a patch that is not listed.
    pub patches: Vec<Bounds>,
    tolerance: [f64; 3],
    particles: bool,
    periodic: bool,
    disordered_ids: Vec<ByteRange>,
}

impl Positions {
    pub fn of(dump: &Dump) -> Option<Self> {
        let sim_box = dump.sim_box.as_ref()?;
        let bounds = |at| {
            dump.patch_at(at).map_or(sim_box.bounds, |patch| sim_box.bounds_of(&patch.extent()))
        };
        (dump.arrays.first()?.row_len() == 3).then(|| Positions {
            domain: sim_box.bounds,
            patches: (0..dump.payloads.len()).map(bounds).collect(),
            tolerance: sim_box.tolerance(),
            particles: dump.solver.has_particles(),
            periodic: dump.solver.is_periodic(),
            disordered_ids: dump.disordered_ids.clone(),
        })
    }

    pub fn inspect(&self, piece: &Piece, found: &mut Breaches<Fault>) {
        if piece.array_id != 0 {
            return;
        }
        let at_origin = |position: usize| {
            let row = position - position % 3;
            self.particles
                && row + 3 <= piece.values.len()
                && (row..row + 3).all(|at| piece.values.float(at) == 0.0)
        };
        if self.particles && piece.stats.zeros >= 3 {
            found.flag_where(Fault::AtOrigin, piece, |position, value| {
                value == 0.0 && at_origin(position)
            });
        }
        self.flag_outside(piece, 0.0, at_origin, found);
    }

    /// Flags coordinates that, less `shift`, lie outside their patch, unless they are `excused`.
    pub fn flag_outside(
        &self,
        piece: &Piece,
        shift: f64,
        excused: impl Fn(usize) -> bool,
        found: &mut Breaches<Fault>,
    ) {
        let widened = |[low, high]: Bounds| -> Bounds {
            [(low, -1.0), (high, 1.0)].map(|(corner, outward)| {
                std::array::from_fn(|axis| corner[axis] + shift + outward * self.tolerance[axis])
            })
        };
        let (patch, domain) = (widened(self.patches[piece.block_position]), widened(self.domain));
        if with_values!(piece.values, slice => all_within(slice, &patch)) {
            return;
        }
        let outside = |[low, high]: &Bounds, position: usize, value: f64| {
            value.is_finite()
                && !(low[position % 3]..high[position % 3]).contains(&value)
                && !excused(position)
        };
        found.flag_where(Fault::OutsideDomain, piece, |at, value| outside(&domain, at, value));
        found.flag_where(Fault::OutsidePatch, piece, |at, value| {
            outside(&patch, at, value) && !outside(&domain, at, value)
        });
    }

    pub fn conclude(&self, found: &Breaches<Fault>, layout: &Layout, findings: &mut Findings) {
        for (fault, id, offenders) in found.iter() {
            let report = |code, fault| offenders.finding(code, layout, id, fault);
            findings.extend(match fault {
                // One particle may well sit at the origin.
                Fault::AtOrigin if offenders.count() <= 3 => None,
                Fault::AtOrigin => report(&codes::ZEROED_POSITIONS, "zero in all three coordinates")
                    .map(|finding| finding.losing(format!("the positions of {} particles", offenders.count() / 3))),
                Fault::NoVolume => report(&codes::AMR_BLOCKS, "not above `cell_min`"),
                Fault::OutsideDomain if self.periodic => report(&codes::OUTSIDE_DOMAIN, "outside the periodic box")
                    .map(|finding| finding.severity(Severity::Warning).remedy(Remedy::Usable("the next step wraps a particle that is just outside; one that is far out is damaged"))),
                Fault::OutsideDomain => report(&codes::OUTSIDE_DOMAIN, "outside the box"),
                Fault::OutsidePatch => report(&codes::OUTSIDE_PATCH, "outside the patch").map(|mut finding| {
                    if !self.disordered_ids.is_empty() {
                        finding.message += "; the offset table is out of order, so ids were probably exchanged there";
                    }
                    finding.at_spots(self.disordered_ids.iter().copied())
                }),
            });
        }
    }
}

fn all_within<T: Scalar>(coordinates: &[Unaligned<T>], [low, high]: &Bounds) -> bool {
    const LANES: usize = 24;
    let [low, high] =
        [low, high].map(|corner| std::array::from_fn::<f64, LANES, _>(|lane| corner[lane % 3]));
    let (rows, rest) = coordinates.as_chunks::<LANES>();
    vectorised(
        #[inline(always)]
        || {
            let mut outside = [0u64; LANES];
            let mut test = |lane: usize, value: f64| {
                outside[lane] |= u64::from((value < low[lane]) | (value >= high[lane]))
            };
            for row in rows {
                (0..LANES).for_each(|lane| test(lane, row[lane].get().to_f64()));
            }
            let rest_within = rest
                .iter()
                .zip(low.iter().zip(&high))
                .all(|(x, (low, high))| (*low..*high).contains(&x.get().to_f64()));
            rest_within && outside == [0; LANES]
        },
    )
}
