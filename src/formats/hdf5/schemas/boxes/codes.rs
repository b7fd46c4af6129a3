//! The findings about codes with boxes of cells.

use crate::Remedy::Advice;

crate::declare_codes! {
    [Schema]
    BOXES: Error "sim.boxes",
        "An array that gives the level, the place, the offset or the children of each box has entries that no box \
         can have. Part of it was lost or never written. In output for analysis, and for FLASH's `gid`, this is a warning.",
        Advice("take an earlier checkpoint; `dumpview latest {dir}` finds the newest good one");
    ABSENT: Warning "sim.absent",
        "A variable, a level or a grid that the code declares is not in the file. It is an error for a \
         grid that the hierarchy of an Enzo dump lists.",
        Advice("take an earlier checkpoint, unless you cut this one down yourself");
    EXTREMES: Warning "flash.extremes",
        "FLASH stores the least and the greatest value of each variable over the leaf blocks, and the \
         values no longer agree. Some were lost, or changed after the run.",
        Advice("take an earlier checkpoint; if you edited the values yourself, `--ignore flash.extremes`");
    ENZO_TEXT: Error "enzo.text_file",
        "The parameter file or the hierarchy beside an Enzo data file is missing or cut, so Enzo \
         cannot restart from the dump. It is a warning if both are missing, as for a data file that \
         was copied out of its folder.",
        Advice("take an earlier dump, or check the file in the folder that Enzo wrote");
}
