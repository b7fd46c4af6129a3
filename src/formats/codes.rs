//! The findings that belong to no format.

use crate::Remedy::{Advice, Ignorable, Nothing, Rescue};
use crate::{Code, FORMATS};

crate::declare_codes! {
    [Values]
    NAN: Warning "data.nan",
        "An array holds NaN. This is an error in state that a known code restarts from, a note where \
         NaN is the fill value or normal for that array, and otherwise a warning.",
        Ignorable("if the restart needs this array, take an earlier checkpoint; `--ignore data.nan` accepts the warning");
    INFINITY: Warning "data.infinity",
        "An array holds an infinity. The severity is chosen as for `data.nan`.",
        Ignorable("if the restart needs this array, take an earlier checkpoint; `--ignore data.infinity` accepts the warning");
    REQUIRED: Error "data.required",
        "A value breaks a condition that was given with `--require`. NaN breaks every condition but `!=`.",
        Advice("`dumpview latest {dir}` with the same `--require` finds the newest checkpoint that meets it");
    UNDECODABLE: Error "data.undecodable",
        "A stored chunk fails its checksum, does not decompress, or decodes to the wrong size. Its \
         bytes were overwritten or never written.",
        Rescue("`dumpview latest {dir}` finds the newest good checkpoint; `dumpview rescue {file} -o OUT` saves the other chunks");
    ZERO_RUN: Warning "data.zero_run",
        "Zeros have evidence against them: they lie on 4 KiB boundaries amid data, cover a chunk with its \
         checksum, are a hole in the file system, are the only ones of their array and shaped like a writer's \
         share, or the previous checkpoint has data there. A hole that the file system may have made from \
         real zeros is a note, as is a short run whose alignment may be chance.",
        Advice("take an earlier checkpoint unless the physics explains the zeros; `--ignore data.zero_run` accepts them");
    TEXT: Warning "data.text",
        "An array of numbers holds text. Another program's output went into the file, or the file system \
         gave it blocks of another file.",
        Advice("take an earlier checkpoint; if your code keeps text in this array, `--ignore data.text`");
    RANDOM_BYTES: Warning "data.random_bytes",
        "A stretch of an array holds values of all magnitudes alike, while the rest does not. The bytes are \
         from another file or a failing disk, or are numbers that have been shifted.",
        Advice("take an earlier checkpoint; if your code packs bits into this array, `--ignore data.random_bytes`");
    STALE_BYTES: Warning "data.stale_bytes",
        "Whole pages hold the same bytes as the previous checkpoint, while the values around them have \
         changed. The file was written over an older one, and this part of the writing was lost.",
        Advice("take the previous checkpoint; if this region is static, `--ignore data.stale_bytes`");
    REPEATED_BYTES: Warning "data.repeated_bytes",
        "Whole pages are the same as others of the file, and nothing else in their arrays repeats. One of the \
         two places got the other's data; the bytes do not tell which.",
        Advice("take an earlier checkpoint; if your code copies this region, `--ignore data.repeated_bytes`");
    ABSURD: Warning "data.absurd_value",
        "A lone value is beyond any physical quantity and dwarfs all others of its array, as a changed bit in \
         its exponent makes it. Usual marks for a missing value are excepted.",
        Advice("take an earlier checkpoint; if your code uses this value as a mark, `--ignore data.absurd_value`");
    GHOST_CELLS: Warning "data.ghost_cells",
        "Two neighbouring boxes of a mesh both store the cells at their common face, and their values \
         differ. One of the boxes was lost in part, or changed after the run.",
        Advice("take an earlier checkpoint; if your run does not synchronise this variable, `--ignore data.ghost_cells`");

    [Seal]
    SEAL_MISMATCH: Error "seal.mismatch",
        "The file's size or bytes are not what they were when it was sealed.",
        Rescue("restore the file from a copy, or save the unchanged parts with `dumpview rescue {file} -o OUT`; if it \
         was changed on purpose, `dumpview seal --force {file}`");
    SEAL_MISSING_FILE: Error "seal.missing_file",
        "A file that was sealed with its folder is gone. It is a warning if only the file's own seal \
         is left to tell of it.",
        Advice("restore the file from a copy; if it was removed on purpose, `dumpview seal --forget-missing {dir}`");
    SEAL_STALE: Warning "seal.stale",
        "The seal records another time or step and other data: the file was rewritten since, as a \
         cycling `recover.0.vlsv` is. Nothing was verified.",
        Ignorable("`dumpview seal --force {file}` seals the present content");
    SEAL_UNREADABLE: Warning "seal.unreadable",
        "The seal is damaged, unreadable, or from a newer dumpview. That says nothing about the checkpoint.",
        Ignorable("restore the seal from a copy, or replace it with `dumpview seal --force {file}`");
    SEAL_UNVERIFIED: Note "seal.unverified",
        "The file has a seal, of which a quick check compares only the size.",
        Advice("`dumpview check --deep {file}` verifies every byte");
    SEAL_VERIFIED: Note "seal.verified",
        "Every byte of the file matches its seal.",
        Nothing("nothing");

    [Series]
    TIME_BACKWARDS: Warning "series.time_backwards",
        "A file has an earlier time than the one numbered before it: two runs share the folder, or a \
         restart from an earlier point left later files behind.",
        Ignorable("move the files of the abandoned run elsewhere");

    [Predecessor]
    LAYOUT_CHANGED: Warning "series.layout_changed",
        "An array has another type, rank or number of components than in the previous checkpoint. New arrays are a \
         warning for Shamrock, whose fields are fixed, and otherwise a note.",
        Ignorable("if the setup was changed on purpose, `--ignore series.layout_changed`");
    SIZE_DROP: Warning "series.size_drop",
        "A file is less than half the size of the previous checkpoint.",
        Advice("if the run really shrank, `--ignore series.size_drop`");
    MISSING_ARRAYS: Warning "series.missing_arrays",
        "The previous checkpoint has arrays that this one lacks: its writer may have died between two flushes.",
        Advice("if the output was changed on purpose, `--ignore series.missing_arrays`");
    MISSING_CHUNKS: Warning "series.missing_chunks",
        "Chunks or arrays that are stored in the previous checkpoint were never written in this one, and \
         read as the fill value.",
        Advice("take the previous checkpoint, unless the code leaves out empty chunks");

    [Series]
    COMPANION: Error "series.companion",
        "A Shamrock dump's `.json` companion is cut, or missing while other dumps have one. Shamrock refuses \
         to restart from it. If only later dumps have one, this is a warning.",
        Advice("`dumpview latest --set-aside {dir}` moves the dump out of the way");
    MISSING_PARTS: Error "series.missing_parts",
        "A checkpoint of several files has fewer than it declares, a gap in their numbers, or lacks files \
         that the checkpoints before it have. It is a warning if that may be meant: only later ones have them, or \
         its parts have grown as they do when a job has fewer ranks.",
        Advice("`dumpview latest {dir}` finds the newest complete checkpoint");
    MIXED_TIMES: Error "series.mixed_times",
        "The parts of a checkpoint are not of one time and step: some are left from an earlier one, as \
         when a job dies while it overwrites a slot.",
        Advice("`dumpview latest {dir}` finds the newest whole checkpoint");
    WRONG_TOTAL: Warning "series.wrong_total",
        "The counts of a checkpoint's parts do not add up to the total that they declare.",
        Advice("unless the files were trimmed on purpose, take an earlier checkpoint");
    PART_FAILED: Error "series.part_failed",
        "Another part of this checkpoint is damaged, or as a warning, suspect. The parts pass or fail \
         together.",
        Advice("see the findings of that part");
    PART_ALONE: Note "series.part_alone",
        "The file is one part of a checkpoint, and was named by itself. Its verdict says nothing of the \
         other parts.",
        Advice("`dumpview check {dir}` checks the parts together");
    SOURCE_FAILED: Error "source.failed",
        "A file that this one takes values or objects from is damaged, or as a warning, suspect. They \
         pass or fail together.",
        Advice("see the findings of that file; `dumpview latest {dir}` finds the newest good checkpoint");
    SOURCE_MISFIT: Error "source.misfit",
        "A source does not have what a virtual or external dataset takes from it: a dataset is too small \
         or has another shape, or a plain file is too short.",
        Advice("`dumpview latest {dir}` finds the newest good checkpoint");
    SOURCE_CYCLE: Error "source.cycle",
        "A virtual dataset takes its values from itself, directly or through others, and so cannot be read.",
        Advice("read the datasets that store the values, and correct the program that wrote the mapping");
    SOURCE_STALE: Error "source.stale",
        "A source states another time than its master, although the other sources agree with the master, \
         or the previous checkpoint's did. A source that both checkpoints share, such as a grid, is never stale.",
        Advice("`dumpview latest {dir}` finds the newest checkpoint whose files belong together");
    BROKEN_LINK: Note "source.broken_link",
        "The file or object that an external link names is absent. Healthy files can have such links. It \
         is a warning if the same link of the previous checkpoint leads somewhere.",
        Advice("if the restart needs it, bring the file back, or name its folder in `HDF5_EXT_PREFIX`");

    [Format]
    FOUND: Note "search.found",
        "A search of the bytes that nothing claims has found objects or chunks of a damaged or unclosed \
         HDF5 file. libhdf5 cannot reach them. Those whose place is not certain are in `/lost+found`, \
         and do not count towards the verdict.",
        Rescue("`dumpview ls {file}` lists them, `dumpview extract` reads them, and \
         `dumpview rescue {file} -o OUT` saves them");
    UNSEARCHED: Note "search.partial",
        "Opening a damaged or unclosed HDF5 file searches at most 64 MiB for objects that no link leads \
         to. The rest may hold more.",
        Advice("`dumpview ls {file} --search all` searches the rest, as `rescue` does");
    LOSSY: Warning "rescue.lossy",
        "`dumpview rescue` made this file from a damaged one, and data was lost or may have been. \
         `latest` never offers it, whatever its flags.",
        Advice("use it for analysis; `dumpview latest {dir}` finds a checkpoint to restart from");
}

/// Whether a finding of this code only repeats that another file of the checkpoint has one.
pub fn is_echo(code: &Code) -> bool {
    *code == PART_FAILED
}

/// Whether a finding of this code says that a file matches its seal, as far as the check has looked.
pub fn is_seal_match(code: &Code) -> bool {
    *code == SEAL_VERIFIED || *code == SEAL_UNVERIFIED
}

/// These codes, and those of all formats.
pub fn every_code() -> impl Iterator<Item = &'static Code> {
    let of_formats = FORMATS.iter().flat_map(|format| format.codes());
    ALL.iter().chain(of_formats).copied()
}

/// The code with this id.
pub fn code_named(id: &str) -> Option<&'static Code> {
    every_code().find(|code| code.id == id)
}
