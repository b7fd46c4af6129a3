//! What can be wrong with a Shamrock dump.

use crate::Remedy::{self, Advice, Nothing, Rescue, Usable};

const TAKE_ANOTHER: Remedy =
    Advice("do not restart from this file; `dumpview latest {dir}` finds the newest good dump");
const SAVE_THE_REST: Remedy = Rescue(
    "do not restart from this file; `dumpview latest {dir}` finds the newest good dump, and \
    `dumpview rescue {file} -o OUT` saves any intact patches for analysis",
);
pub(super) const MEND: Remedy = Rescue(
    "`dumpview rescue {file} -o OUT` mends this from the rest of the file, if it can; otherwise \
    `dumpview latest {dir}` finds the newest good dump",
);
pub(super) const UPDATE: Remedy = Rescue(
    "do not restart from this file, and update Shamrock, or each dump of this size will be the same; \
    `dumpview rescue {file} -o OUT` saves any intact patches for analysis",
);

crate::declare_codes! {
    [Format]
    TRUNCATED: Error "shamrock.truncated",
        "The file is shorter than its headers say: the job was killed while writing, or a copy was cut. \
         Shamrock may load it and fill the missing values with leftover memory.",
        SAVE_THE_REST;
    HEADER_LENGTH: Error "shamrock.header_length",
        "The length in front of a header is not that header's length.",
        MEND;
    HEADER_JSON: Error "shamrock.header_json",
        "A header is not valid JSON, or lacks a key that the loader requires, or has one of the wrong type. \
         If it is the offset table, `rescue` rebuilds it.",
        TAKE_ANOTHER;
    LAYOUT: Error "shamrock.layout",
        "The list of fields is empty, repeats a name, has an unknown type or an `nvar` of 0, or does not \
         begin with a position of the box's type.",
        TAKE_ANOTHER;
    OFFSET_TABLE: Error "shamrock.offset_table",
        "The offset table is empty, has columns of unequal length, repeats a patch, or gives an offset or a \
         size that does not fit the payloads. Before September 2024, Shamrock's offsets wrapped at 2 GiB.",
        MEND;
    PATCH_LIST: Error "shamrock.patch_list",
        "The patch list repeats an id, or does not name the same patches as the offset table. If the table \
         is at fault, `rescue` rebuilds it.",
        TAKE_ANOTHER;
    DEAD_PATCHES: Error "shamrock.dead_patches",
        "The dump was written straight after a merge and still lists the merged patches. The loader aborts on \
         them, although all the data is there.",
        Rescue("`dumpview rescue {file} -o OUT` writes the dump without them, and loses nothing");
    UNWRITTEN_PATCH: Error "shamrock.unwritten_patch",
        "A payload begins with zeros: its rank never wrote it, or the storage lost it. The file can still have \
         its full length.",
        SAVE_THE_REST;
    PAYLOAD_PREFIX: Error "shamrock.payload_prefix",
        "A payload does not begin with the size of its count area.",
        MEND;
    OBJECT_COUNTS: Error "shamrock.object_counts",
        "A patch's object counts differ between fields, or do not give the payload's size. Shamrock loads a \
         count that is too small without a word, and drops or shifts values.",
        MEND;
    PATCH_TREE: Error "shamrock.patch_tree",
        "The patch tree has a missing, repeated or unreachable node, children that are not their parent's \
         octants, a wrong set of leaves, or roots that do not tile the domain.",
        TAKE_ANOTHER;
    LEAF_MISMATCH: Error "shamrock.leaf_mismatch",
        "The tree's leaves and the patches do not match one to one with equal extents. Shamrock runs on with \
         wrong neighbours.",
        TAKE_ANOTHER;
    NEXT_ID: Error "shamrock.next_id",
        "The next patch or node id is already in use, so ids collide at the next split.",
        TAKE_ANOTHER;
    BOX: Error "shamrock.box",
        "The simulation box is empty, not finite or never set, or an integer box does not divide the patch grid.",
        TAKE_ANOTHER;
    TIME: Error "shamrock.time",
        "A model's dump has no time or no time step, or holds `null` (NaN or infinity) for one. A negative one \
         is a warning.",
        TAKE_ANOTHER;
    SINKS: Error "shamrock.sinks",
        "The sink arrays differ in length, or a sink has a value that is not a finite number.",
        TAKE_ANOTHER;
    PARTICLE_MASS: Error "shamrock.particle_mass",
        "`gpart_mass` is not positive although the run has taken a step.",
        TAKE_ANOTHER;
    SMOOTHING_LENGTH: Error "shamrock.smoothing_length",
        "A smoothing length is zero or negative, usually because part of the file was lost. Shamrock loads the \
         dump and then stalls.",
        SAVE_THE_REST;
    OUTSIDE_DOMAIN: Error "shamrock.outside_domain",
        "An object lies outside the simulation box, and the first step aborts. In a periodic SPH box this is a \
         warning, as the next step wraps it around.",
        TAKE_ANOTHER;
    ZEROED_POSITIONS: Error "shamrock.zeroed_positions",
        "Several particles lie exactly at the origin, as they do when their positions were lost. Shamrock loads \
         the dump and then stalls.",
        SAVE_THE_REST;
    AMR_BLOCKS: Error "shamrock.amr_blocks",
        "An AMR block has no volume, or the blocks do not add up to the box.",
        TAKE_ANOTHER;
    OUTSIDE_PATCH: Warning "shamrock.outside_patch",
        "An object lies in the domain but outside its patch: a script moved it before dumping, or payloads were \
         exchanged.",
        Usable("the next step moves it back, but aborts if that patch is due to be split first");
    UNPHYSICAL: Warning "shamrock.unphysical",
        "An internal energy that the pressure depends on is negative or contradicts the stored sound speed, or a density or total energy is \
         not positive.",
        Advice("compare with the previous dump before restarting from this one");
    ZERO_FIELD: Warning "shamrock.zero_field",
        "A field is zero throughout a patch, yet has not one zero in the other patches. That is either lost data \
         or gas exactly at rest.",
        Advice("if the setup does not explain it, take an earlier dump; `--ignore shamrock.zero_field` accepts it");
    REPEATED_ID: Warning "shamrock.repeated_id",
        "Two particles have the same `part_id`.",
        Usable("the run is unaffected unless data was lost there, but particles cannot be followed by id");
    STALE_LOAD: Note "shamrock.stale_load",
        "A patch's `load_value` is not its object count. That is normal for Godunov and older SPH dumps; in SPH \
         and GSPH dumps of versions that refresh it before writing, it is a warning.",
        Nothing("nothing: dumpview counts objects from the payloads");
    STRAY_BYTES: Warning "shamrock.stray_bytes",
        "There are bytes that Shamrock never writes and never reads: after the last payload, between payloads, or \
         beside an object count.",
        Usable("Shamrock loads the file as it is; find out what edited it");
    TABLE_ORDER: Note "shamrock.table_order",
        "The offset table is not in Shamrock's order, by rank and then by id: an owner or an id was edited.",
        Advice("`dumpview check --deep {file}` shows whether each payload belongs to its patch");
    TREE_BOOKKEEPING: Warning "shamrock.tree_bookkeeping",
        "A node's parent, level or leaf flags are wrong, or a patch is marked for a merge. Dumps from before \
         October 2024 record no parents at all, which is a note.",
        Usable("the restart works, but later merges of patches may not");
    UNKNOWN_EDGE: Warning "shamrock.unknown_edge",
        "`synchronized_data` holds a value of a type that dumpview does not know. A Shamrock that does not know it \
         either refuses the dump.",
        Usable("restart with the version of Shamrock that wrote the file");
    LEGACY_OFFSETS: Note "shamrock.legacy_offsets",
        "The payloads follow a gap, as Shamrock wrote them until v2024.10.1. Later versions do not detect this.",
        Usable("set SHAMDUMP_OFFSET_MODE_OLD=1 to load it with Shamrock v2025.03.0 or later");
}
