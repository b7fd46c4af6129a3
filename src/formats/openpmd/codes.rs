//! The findings of openPMD series, in whichever format.

use crate::Remedy::{Advice, Ignorable, Nothing};

crate::declare_codes! {
    [Schema]
    NONCONFORMING: Note "openpmd.nonconforming",
        "Metadata departs from the openPMD standard: an attribute or record is missing, has another \
         type, or has a value that the standard does not allow. Many codes write such files.",
        Nothing("nothing for a restart; strict readers may refuse the file");
    RECOMMENDED: Note "openpmd.recommended",
        "Attributes or particle patches that the openPMD standard recommends are absent.",
        Nothing("nothing");
    UNEQUAL_LENGTH: Error "openpmd.unequal_length",
        "The components of a particle species differ in length, or those of a mesh differ in shape \
         by more than a staggered grid explains. In a BeamPhysics file this is a warning.",
        Advice("restart from an earlier checkpoint: the values no longer belong together");
    PATCHES: Error "openpmd.patches",
        "The particle patches of a species do not cover each of its particles exactly once, or \
         their records differ in length. A parallel restart loses or duplicates particles.",
        Advice("restart from an earlier checkpoint; the particle records themselves may be intact");
    MISSING_COMPONENT: Warning "openpmd.missing_component",
        "`position` and `positionOffset` of a species have different components, so a coordinate \
         cannot be worked out.",
        Advice("if the run has that axis, restart from an earlier checkpoint");
    UNSTORED_PARTICLES: Warning "openpmd.unstored_particles",
        "A particle record is declared, but some or all of its values were never written and read \
         as the fill value.",
        Advice("if the restart needs this record, take an earlier checkpoint");
    REPEATED_ID: Warning "openpmd.repeated_id",
        "Two particles of a species have the same `id`. Part of the array may be overwritten or \
         unwritten, or the code numbers particles per rank.",
        Ignorable("compare with an earlier checkpoint; `--ignore openpmd.repeated_id` accepts the warning");
    OUTSIDE_PATCH: Warning "openpmd.outside_patch",
        "`position` plus `positionOffset` lies outside the box of the particle's patch. A restart \
         that reads by patch gives the particle to the wrong rank, or drops it.",
        Ignorable("compare with an earlier checkpoint; `--ignore openpmd.outside_patch` accepts the warning");
}
