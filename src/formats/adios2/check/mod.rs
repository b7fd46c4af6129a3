//! What has to hold beyond well-formed metadata. `subfiles` and `variables` are part of the quick
//! check, and read no data; `groups` and `extremes` are part of the deep one.

pub mod extremes;
pub mod groups;
pub mod subfiles;
pub mod variables;

use crate::openpmd::ParticleRule;
use crate::values::combine_rules;

combine_rules! {
    ValueRules;
    extremes: extremes::Extremes,
    openpmd: ParticleRule,
}
