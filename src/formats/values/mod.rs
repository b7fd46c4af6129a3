//! Reading array elements, and the rules that a deep check folds over them.

mod fill_mark;
mod gather;
mod ids;
mod offenders;
mod profile;
mod reader;
mod rules;
mod stats;
mod view;

pub use fill_mark::FillMark;
pub use ids::{IdColumn, IdSet, SeenIds};
pub use offenders::{Breaches, Offenders};
pub use profile::{Places, Profile, Run};
pub use reader::{Reader, Slab};
pub(crate) use rules::combine_rules;
pub use rules::{AnyRules, AnyState, NoRules, Piece, Rules, revive};
pub use stats::Stats;
pub use view::{Scalar, Scratch, Unaligned, Values, vectorised};
