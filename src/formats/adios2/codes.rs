//! The findings of ADIOS2 outputs.

use crate::Remedy::{self, Advice, Ignorable, Rescue};

pub const EARLIER: Remedy = Advice("`dumpview latest {dir}` finds the newest good checkpoint");
pub const APPENDED: Remedy = Ignorable(
    "if a run appended to a killed one, `--ignore adios2.surplus_data`; otherwise take an earlier checkpoint",
);
const SOUND_STEPS: Remedy = Rescue(
    "`dumpview latest {dir}` finds the newest good checkpoint; `dumpview rescue {file} -o OUT` saves the sound steps",
);
const FINISHED_STEPS: Remedy = Rescue(
    "if the job has ended, `dumpview rescue {file} -o OUT` makes a closed output of the finished steps",
);

/// With one of these the library may read no step at all.
pub static FATAL: &[&crate::Code] =
    &[&NO_STEP, &INDEX, &METADATA_GAP, &STEP_NUMBERS, &METADATA_CUT, &METADATA, &DESCRIPTIONS];

crate::declare_codes! {
    [Format]
    NO_STEP: Error "adios2.no_step",
        "`md.idx` is empty or missing, or lists no step. Mostly the writer died before it had finished its \
         first step. The library crashes or waits for ever on such an output.",
        Rescue("`dumpview latest {dir}` finds the newest good checkpoint; if md.0 is whole, `dumpview rescue {file} -o OUT` \
         rebuilds the index");
    NOT_CLOSED: Warning "adios2.not_closed",
        "The active flag in `md.idx` is set: the writer is still running, or it died. The listed steps may \
         well be sound, but a reader that goes step by step waits for ever.",
        FINISHED_STEPS;
    INDEX: Error "adios2.index",
        "The header or a record of `md.idx` is cut or malformed. The steps that it lists from there on \
         cannot be found.",
        SOUND_STEPS;
    UNFINISHED_STEP: Warning "adios2.unfinished_step",
        "`md.0` goes on after the last listed step, and the output is not closed. Appending to it as it \
         is makes a BP5 output unreadable.",
        FINISHED_STEPS;
    UNLISTED_STEPS: Error "adios2.unlisted_steps",
        "`md.0` goes on after the last listed step of a closed output, so `md.idx` has lost steps. The \
         library shows the others and says nothing.",
        Rescue("`dumpview rescue {file} -o OUT` rebuilds the index");
    METADATA_GAP: Error "adios2.metadata_gap",
        "A step in `md.0` does not begin where the one before it ends, as when a run appends to a killed \
         one. The library cannot read such a BP5 output; in BP4 it is a warning.",
        Rescue("`dumpview rescue {file} -o OUT` closes the gap");
    STEP_NUMBERS: Error "adios2.step_numbers",
        "The steps of a BP4 output are not numbered 1, 2, 3 and so on. After a step in which nothing was \
         put the library crashes, and of one that was flushed midway it shows only the last part.",
        Rescue("`dumpview rescue {file} -o OUT` gives each step one row; the BP5 engine avoids this");
    METADATA_CUT: Error "adios2.metadata_cut",
        "`md.0` is missing, or ends before the steps that `md.idx` lists. The library then reads no step at all.",
        SOUND_STEPS;
    METADATA: Error "adios2.metadata",
        "The metadata of a step in `md.0` is malformed: its lengths, counts or offsets do not add up.",
        SOUND_STEPS;
    DESCRIPTIONS: Error "adios2.descriptions",
        "`mmd.0`, which alone holds the names and types of a BP5 output, is missing or cut, fails its \
         checksum, or lacks a description that `md.0` uses.",
        SOUND_STEPS;
    TRUNCATED: Error "adios2.truncated",
        "A subfile ends before the data that the metadata places in it. `bpls -l` does not notice, and \
         a reader then waits for ever.",
        SOUND_STEPS;
    MISSING_SUBFILE: Error "adios2.missing_subfile",
        "A subfile `data.N` that holds data is absent, as after a copy that was cut short.",
        Advice("if this is a copy, copy it again; otherwise `dumpview latest {dir}` finds the newest good checkpoint");
    MISPLACED: Error "adios2.misplaced",
        "Blocks, or the shares of ranks, claim the same bytes of a subfile, or a block lies outside what \
         its rank wrote. The library returns wrong values.",
        SOUND_STEPS;
    SURPLUS_DATA: Warning "adios2.surplus_data",
        "A subfile has data that belongs to no listed step. A step was begun and never finished, or the \
         subfile is another's. In BP4 only a deep check sees this.",
        FINISHED_STEPS;
    GROUPS: Warning "adios2.groups",
        "The groups of a BP4 subfile do not follow one another with all their markers. A killed writer \
         leaves that, as does a rank that put nothing in a step. It takes a deep check.",
        Ignorable("the library does not read the markers; `--ignore adios2.groups` accepts the warning");
    BLOCK_HEADER: Error "adios2.block_header",
        "Where `md.0` places a block of a BP4 output, the subfile has no header with its name and type, or \
         another single value. The subfile is overwritten or another's. It takes a deep check.",
        SOUND_STEPS;
    DISAGREEMENT: Error "adios2.disagreement",
        "Within one step, two ranks give a variable different kinds, types or shapes.",
        EARLIER;
    OUTSIDE_SHAPE: Error "adios2.outside_shape",
        "A block reaches beyond the shape of its variable. The library writes that without complaint.",
        EARLIER;
    UNCOVERED: Warning "adios2.uncovered",
        "The blocks of a global array leave some of its elements unwritten, as when a rank wrote nothing. \
         The library reads the gap without complaint.",
        Ignorable("if your code leaves parts of this array out, `--ignore adios2.uncovered`; otherwise take an earlier checkpoint");
    OVERLAP: Warning "adios2.overlap",
        "Blocks of a global array hold the same elements. Readers get those of the later block.",
        Ignorable("if your code writes ghost cells, `--ignore adios2.overlap` accepts the warning");
    EXTREMES: Error "adios2.extremes",
        "The least or greatest value of a block is not the one that its writer noted in `md.0`. One of \
         the two has changed since.",
        SOUND_STEPS;
}
