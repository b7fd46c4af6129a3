//! The findings that belong to no format.

use dumpview_formats::{Code, FORMATS};

dumpview_formats::codes! {
    NAN: Warning "data.nan",
        "An array holds NaN. This is an error in state that a known code restarts from, a note where \
         NaN is the fill value or normal for that array, and otherwise a warning.",
        "if the restart needs this array, take an earlier checkpoint; `--ignore data.nan` accepts the warning";
    INFINITY: Warning "data.infinity",
        "An array holds an infinity. The severity is chosen as for `data.nan`.",
        "if the restart needs this array, take an earlier checkpoint; `--ignore data.infinity` accepts the warning";
    UNDECODABLE: Error "data.undecodable",
        "A stored chunk fails its checksum, does not decompress, or decodes to the wrong size. Its \
         bytes were overwritten or never written.",
        "`dumpview latest {dir}` finds the newest good checkpoint; the other chunks are readable";
}

/// Every code of the engine and of all formats.
pub fn every_code() -> impl Iterator<Item = &'static Code> {
    ALL.iter().chain(FORMATS.iter().flat_map(|format| format.codes())).copied()
}

/// The code with this id.
pub fn code_named(id: &str) -> Option<&'static Code> {
    every_code().find(|code| code.id == id)
}
