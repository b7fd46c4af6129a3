//! Values that no gas has.

use serde::{Deserialize, Serialize};

use crate::shamrock::codes;
use crate::shamrock::dump::Dump;
use crate::values::{Breaches, Piece};
use crate::{ArrayId, Findings, Layout, text};

/// The sound speed is taken earlier in a step than the energy is, and a cold front can gain many
/// decades in one step. Only a lost value or a flipped exponent bit is off by more than this.
const MISMATCH: f64 = 1e-30;
/// No unit system makes an energy this large, or spreads those of one patch over less than this.
const ABSURD: f64 = 1e100;
const ORDINARY_SPREAD: f64 = 1e-15;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Fault {
    SmoothingLength,
    NotPositive,
    Negative,
    Absurd,
    AgainstSoundSpeed,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Physical {
    hpart: Option<ArrayId>,
    uint: Option<ArrayId>,
    /// The sound speed and the adiabatic index, where the energy can be told from them.
    sound: Option<(ArrayId, f64)>,
    densities: Vec<ArrayId>,
}

impl Physical {
    /// The array that the energies are held against.
    pub fn sound_speeds(&self) -> Option<ArrayId> {
        self.sound.map(|(speeds, _)| speeds)
    }

    pub fn of(dump: &Dump) -> Self {
        let field = |name: &str| dump.fields.position(name).filter(|_| !dump.arrays.is_empty());
        let scalar = |name: &str| field(name).filter(|&id| dump.arrays[id].row_len() == 1);
        match dump.solver.model {
            None => Physical::default(),
            Some(_) if dump.solver.has_particles() => Physical {
                hpart: scalar("hpart"),
                uint: scalar("uint").filter(|_| dump.solver.uses_internal_energy()),
                sound: scalar("soundspeed").zip(dump.solver.gamma()),
                densities: Vec::new(),
            },
            Some(_) => Physical {
                densities: ["rho", "rhoetot"].into_iter().filter_map(field).collect(),
                ..Physical::default()
            },
        }
    }

    pub fn inspect(&self, piece: &Piece, found: &mut Breaches<Fault>) {
        let Some((min, max)) = piece.stats.bounds() else { return };
        let not_positive = |_, value: f64| value <= 0.0 && value.is_finite();
        if min <= 0.0 && self.hpart == Some(piece.array_id) {
            found.flag_where(Fault::SmoothingLength, piece, not_positive);
        }
        if min <= 0.0 && self.densities.contains(&piece.array_id) {
            found.flag_where(Fault::NotPositive, piece, not_positive);
        }
        if max > ABSURD && [self.hpart, self.uint].contains(&Some(piece.array_id)) {
            found.flag_where(Fault::Absurd, piece, |_, value| value > ABSURD && value.is_finite());
        }
        if self.uint != Some(piece.array_id) {
            return;
        }
        if min < 0.0 {
            found.flag_where(Fault::Negative, piece, |_, value| value < 0.0 && value.is_finite());
        }
        if let Some((soundspeed, gamma)) = self.sound.filter(|_| min <= max * ORDINARY_SPREAD) {
            let rows = piece.first_row()..piece.first_row() + piece.values.len() as u64;
            let speeds = piece.reader.rows(soundspeed, rows).floats();
            found.flag_where(Fault::AgainstSoundSpeed, piece, |at, energy| {
                let implied = speeds[at].powi(2) / (gamma * (gamma - 1.0));
                implied.is_finite() && (0.0..implied * MISMATCH).contains(&energy)
            });
        }
    }
}

pub fn conclude(found: &Breaches<Fault>, layout: &Layout, findings: &mut Findings) {
    for (fault, id, offenders) in found.iter() {
        let (code, words) = match fault {
            Fault::SmoothingLength => (&codes::SMOOTHING_LENGTH, "not positive"),
            Fault::NotPositive => (&codes::UNPHYSICAL, "not positive"),
            Fault::Negative => (&codes::UNPHYSICAL, "negative"),
            Fault::Absurd => (&codes::UNPHYSICAL, "absurdly large"),
            Fault::AgainstSoundSpeed => (&codes::UNPHYSICAL, "far below what `soundspeed` implies"),
        };
        findings.extend(offenders.finding(code, layout, id, words).map(|finding| match fault {
            Fault::SmoothingLength => {
                let particles = text::counted(layout.arrays[id].rows(), "particle");
                finding.losing(format!(
                    "the smoothing length of {} of {particles}",
                    text::count(offenders.count())
                ))
            }
            // A dump from before its fields were set is zero throughout.
            _ if offenders.begin_with_zero()
                && u128::from(offenders.count()) < layout.arrays[id].elements() =>
            {
                finding.losing("probably those values")
            }
            _ => finding,
        }));
    }
}
