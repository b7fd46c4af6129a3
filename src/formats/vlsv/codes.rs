//! The findings of VLSV files.

use crate::Remedy::{self, Advice, Ignorable, Rescue};

pub(super) const GO_BACK: Remedy =
    Advice("use an earlier file: `dumpview latest {dir}` finds the newest good checkpoint");
pub(super) const SAVE_THE_REST: Remedy = Rescue(
    "if this is a copy, copy it again; otherwise `dumpview latest {dir}` \
    finds the newest good checkpoint, and `dumpview rescue {file} -o OUT` saves the intact arrays",
);
const REBUILD_FOOTER: Remedy = Rescue(
    "if this is a copy, copy it again; otherwise `dumpview rescue {file} --like SIBLING \
    -o OUT` rebuilds the footer after a sound file of the run, and `dumpview latest {dir}` finds one",
);
pub(super) const MEND_FOOTER: Remedy = Rescue(
    "`dumpview rescue {file} -o OUT` saves the other arrays, and with `--like SIBLING` \
    takes the element from a sound file of the run",
);

crate::declare_codes! {
    [Format]
    NEVER_CLOSED: Error "vlsv.never_closed",
        "The footer offset is still 0, so the writer stopped before it closed the file, or is \
         still at work. libvlsv and Vlasiator hang on such a file without a message.",
        Rescue("if the job is still running, wait; otherwise `dumpview rescue {file} --like SIBLING -o OUT` \
         rebuilds the footer after a sound file of the run, and `dumpview latest {dir}` finds one");
    TRUNCATED: Error "vlsv.truncated",
        "The file ends before its footer does, as after an interrupted copy or on a full disk. \
         It is a warning if only the final line end is missing.",
        REBUILD_FOOTER;
    ZEROED: Error "vlsv.zeroed",
        "Zero bytes stand where the rest of the file shows that there was data: the storage lost \
         them, or a rank never wrote them. Vlasiator restarts from zeroed distributions without \
         a message. It is a warning if the evidence is only boundary cells, a loss below 1% of \
         a cell's mass, or arrays that Vlasiator does not restart from.",
        SAVE_THE_REST;
    HEADER: Error "vlsv.header",
        "Byte 0 does not give the byte order that the file is written in. It is a warning if \
         only bytes 1-7, which no reader uses, are not zero.",
        Rescue("`dumpview rescue {file} -o OUT` writes a copy with the right header");
    FOOTER_OFFSET: Error "vlsv.footer_offset",
        "Bytes 8-15 do not point to the footer, but a footer was found elsewhere and is used. \
         libvlsv and Vlasiator hang on such a file or refuse it.",
        Rescue("`dumpview rescue {file} -o OUT` writes a copy that points to the footer");
    FOOTER_MISSING: Error "vlsv.footer_missing",
        "There is no footer where bytes 8-15 point, nor near the end of the file.",
        REBUILD_FOOTER;
    FOOTER_ELEMENT: Error "vlsv.footer_element",
        "Part of the footer is not an element with an offset and the four shape attributes. \
         A `\"` in an attribute value does this too, since libvlsv escapes nothing.",
        MEND_FOOTER;
    FOOTER_NOT_XML: Warning "vlsv.footer_not_xml",
        "An attribute holds `<`, a bare `&`, a control character or bytes that are not UTF-8. \
         libvlsv reads the file, but analysator and other XML parsers refuse it.",
        Advice("change the attribute in a copy of the file if you need such a reader");
    FOOTER_TOO_LONG: Error "vlsv.footer_long_text",
        "A name or value in the footer has 1,024 bytes or more, which crashes libvlsv's reader.",
        Advice("the footer is plain text: shorten it in a copy of the file");
    TRAILING: Warning "vlsv.trailing_bytes",
        "Something other than white space follows `</VLSV>`. analysator refuses such a file.",
        Rescue("`dumpview rescue {file} -o OUT` writes a copy without those bytes");
    DATATYPE: Error "vlsv.datatype",
        "An array has a type, size or vector length that VLSV does not have. It is a warning for \
         the type `unknown`, whose bytes cannot be checked.",
        MEND_FOOTER;
    MISPLACED: Error "vlsv.misplaced_array",
        "The footer puts an array outside the data or on top of another, so readers fail or \
         return the wrong bytes. If exactly one unclaimed stretch has the array's length, \
         dumpview reads the array from there.",
        MEND_FOOTER;
    GAP: Warning "vlsv.gap",
        "No array claims these bytes. Appending and preallocation leave such gaps, but Vlasiator \
         uses neither: in its files a gap means that a footer element is lost or wrong.",
        Rescue("if an array is missing, `dumpview rescue {file} --like SIBLING -o OUT` takes its element from a \
         sound file of the run");
    DUPLICATE: Warning "vlsv.duplicate_array",
        "Two arrays have the same tag, mesh and name; readers see only the first. It is a note \
         if both are small and hold the same bytes.",
        Advice("dumpview names the later ones `#2`, `#3` and so on");
    PARAMETER: Warning "vlsv.parameter",
        "A parameter has more or fewer values than one. It is an error if Vlasiator's `time` or \
         `dt` is not finite, or `dt` is negative.",
        GO_BACK;
    MESH: Error "vlsv.mesh",
        "The bounding box and the node coordinates of a mesh do not describe a grid.",
        GO_BACK;
    MESH_DISAGREES: Warning "vlsv.mesh_disagrees",
        "Two descriptions of the simulation box differ: the mesh, the parameters, the field \
         solver's grid or the cell coordinates.",
        Advice("compare the box with the run's settings: Vlasiator restarts only if the parameters \
         equal them");
    ROWS: Error "vlsv.row_count",
        "A variable has more or fewer rows than its mesh has cells, so its values belong to no \
         known cells.",
        GO_BACK;
    DOMAINS: Error "vlsv.domains",
        "The table of each rank's cells and ghosts disagrees with the mesh, or a restart has \
         ghost cells.",
        GO_BACK;
    CELL_IDS: Error "vlsv.cell_ids",
        "CellIDs are zero, out of range, repeated or different from those of the mesh, or the \
         cells do not fill the box exactly once. Vlasiator restarts with cells misplaced.",
        GO_BACK;
    GHOSTS: Error "vlsv.ghosts",
        "The ghost tables have the wrong length or point to the wrong cells.",
        GO_BACK;
    RANK: Warning "vlsv.rank",
        "`vg_rank` differs from the rank that wrote the row. Vlasiator does not read it, but the \
         same fault may have hit its neighbours in the file.",
        GO_BACK;
    FSGRID: Error "vlsv.fsgrid",
        "The field solver's grid, its division among ranks and `numWritingRanks` disagree, so \
         fields would be read into the wrong cells.",
        GO_BACK;
    IONOSPHERE: Error "vlsv.ionosphere",
        "The ionosphere's triangles, nodes and size tables disagree.",
        GO_BACK;
    BLOCK_TABLES: Error "vlsv.block_tables",
        "The tables of a population disagree on its cells, or on the number or size of its \
         velocity blocks, so cells get each other's distributions. It is a warning if only \
         `vg_blocks` differs.",
        GO_BACK;
    BLOCK_IDS: Error "vlsv.block_ids",
        "A velocity block lies outside the velocity grid, or twice in one cell. Vlasiator \
         crashes or runs on with a wrong distribution.",
        GO_BACK;
    DENSITY: Warning "vlsv.density",
        "The distribution of a cell does not add up to the density stored for it, or a cell with \
         plasma has no moments.",
        GO_BACK;
    RESTART_INCOMPLETE: Error "vlsv.restart_incomplete",
        "A restart lacks an array that Vlasiator reads, or has it in another shape.",
        GO_BACK;
    OLD_RESTART: Warning "vlsv.old_restart",
        "A restart has no `vg_drift`, like those of Vlasiator 5.0 to 5.2. Version 5.3 and later \
         refuse it with a message about the fsgrid.",
        Ignorable("restart with the version that wrote the file; `--ignore vlsv.old_restart` accepts it");
}
