//! The findings of HDF5 files.

use crate::Remedy::{self, Advice, Nothing, Rescue};

pub(super) const EARLIER: Remedy = Rescue(
    "`dumpview latest {dir}` finds the newest good checkpoint; \
    `dumpview rescue {file} -o OUT` saves what can still be read",
);

/// For what a file lacks because its user cut it down.
pub(super) const TRIMMED: Remedy = Nothing("nothing, if the file was cut down on purpose");

crate::declare_codes! {
    [Format]
    NO_SUPERBLOCK: Error "hdf5.no_superblock",
        "The file has no HDF5 signature. A parallel writer stores the superblock at its first \
         flush, so one that is killed before then leaves raw data with zeros in front.",
        Advice("restart from an earlier checkpoint; calling `H5Fflush` after the datasets are created \
         makes a half-written file readable");
    NEVER_FLUSHED: Error "hdf5.never_flushed",
        "The superblock is there but the root group was never written: the writer died before its \
         first flush. Raw data may be present, without names, types or shapes.",
        Advice("`dumpview latest {dir}` finds the newest good checkpoint");
    TRUNCATED: Error "hdf5.truncated",
        "The file is shorter than its superblock says: a full disk, an exceeded quota or an \
         interrupted copy. libhdf5 refuses the whole file.",
        Rescue("if this is a copy, copy it again; else `dumpview latest {dir}` finds the newest good \
         checkpoint, and `dumpview rescue {file} -o OUT` saves what is left");
    NOT_CLOSED: Warning "hdf5.not_closed",
        "The superblock says that a writer has the file open: it is still running, or died. What \
         it wrote after its last flush is not reachable. This is an error in a version 3 \
         superblock, because libhdf5 then refuses the file, and where part of the newer metadata \
         was written and does not fit the rest.",
        Rescue("if the writer has ended, make sure that all datasets you expect are there; \
         `dumpview rescue {file} -o OUT` writes a copy without the flag");
    TRAILING_BYTES: Warning "hdf5.trailing_bytes",
        "The file is longer than its superblock says, typically by data written after the last \
         flush. libhdf5 ignores those bytes. A few stray bytes, or up to 1 MiB of zeros, are a note.",
        Advice("make sure that all datasets you expect are there: the last step may be missing");
    PAST_END: Error "hdf5.past_end",
        "An address leads beyond the end of the file as the superblock gives it. Either the \
         address is damaged, or the writer died between storing it and updating the superblock.",
        EARLIER;
    ZEROED: Error "hdf5.zeroed_metadata",
        "Metadata reads as zeros: it was never written, or the storage lost it.",
        EARLIER;
    SIGNATURE: Error "hdf5.bad_signature",
        "A structure is not where an address says: it was overwritten, or the address is damaged.",
        EARLIER;
    CHECKSUM: Error "hdf5.bad_checksum",
        "The checksum of a metadata structure does not match its bytes. libhdf5 refuses the \
         structure and all that hangs below it.",
        EARLIER;
    INVALID: Error "hdf5.invalid_field",
        "A field of a metadata structure has a value that the format forbids, or that contradicts \
         another.",
        EARLIER;
    KEY_ORDER: Error "hdf5.key_order",
        "The keys of a B-tree are out of order. libhdf5 then misses members of a group, or reads \
         chunks as the fill value without complaint.",
        EARLIER;
    CYCLE: Error "hdf5.cycle",
        "Two addresses lead to a structure that only one may lead to, so a tree or a chain of \
         header blocks loops or is shared.",
        EARLIER;
    OVERLAP: Error "hdf5.overlap",
        "Two structures or pieces of data claim the same bytes, so an address or a size is \
         damaged. libhdf5 reads wrong values without complaint.",
        Advice("do not trust the datasets named; restart from an earlier checkpoint");
    INCONSISTENT: Warning "hdf5.inconsistent",
        "Fields disagree in a way that libhdf5 tolerates but does not write, such as data beyond a \
         dataset's shape. A shape may be damaged, or stale because the writer died while growing it. \
         It is a note where a checksum shows that the writer meant it.",
        Advice("compare the object with the same one in an earlier checkpoint");
    DOUBTFUL: Warning "hdf5.doubtful_field",
        "A field has a value that libhdf5 does not normally write, so it is \
         probably damaged. Newer versions of libhdf5 or h5py fail on it; older ones may read wrong values.",
        Advice("read the object with the library that your code uses, and compare it with an earlier \
         checkpoint; if your code writes it so, `--ignore hdf5.doubtful_field`");
    MISSING_SOURCE: Warning "hdf5.missing_source",
        "A virtual or external dataset takes values from a file or dataset that is absent. That is an \
         error: libhdf5 reads the absent part of a virtual dataset as the fill value without complaint. \
         It is a warning where one source of a growing dataset merely ends before the others.",
        Advice("put the source files beside this one, or name their folder in `HDF5_VDS_PREFIX` or \
         `HDF5_EXTFILE_PREFIX`");
    UNWRITTEN: Note "hdf5.unwritten",
        "Datasets, or some of their chunks, have no storage and read as the fill value. That is \
         normal for sparse data, and also what a writer leaves that stopped early.",
        Nothing("nothing, unless the run should have filled these datasets");
    HEAP_REFERENCE: Error "hdf5.heap_reference",
        "Variable-length elements point to values that the global heap does not hold, or into a \
         damaged collection, which libhdf5 refuses as a whole.",
        EARLIER;
    SEQUENCE_NOT_FINITE: Warning "hdf5.vlen_not_finite",
        "Variable-length elements hold NaN or infinity.",
        Advice("find out whether the writing code uses them on purpose");
    KEY_SEQUENCE: Warning "hdf5.seq_order",
        "A `.seq` partition key, as ph5concat adds them, decreases. A parallel reader that splits \
         the file by it assigns rows to the wrong events.",
        Advice("concatenate the inputs again to rebuild the keys");

    [Schema]
    COUNTS: Error "sim.counts",
        "Arrays that belong together differ in length, or from the count that the file declares for \
         them. It is a warning where the file may have been trimmed on purpose, or where the rule \
         is known only from the code's source, and a note where it evidently was trimmed.",
        Advice("restart from an earlier checkpoint, unless you cut this one down yourself");
    INCOMPLETE: Warning "sim.incomplete",
        "An array that a restart needs is absent, or some of its values were never written. An absent \
         one is a note in a file that may be meant for analysis only.",
        Advice("restart from an earlier checkpoint");
    TIME_ORDER: Warning "sim.time_order",
        "Within a file of several writes the time goes backwards, so part of it was lost or overwritten.",
        Advice("restart from a write before that one, or from an earlier file");
    PILED_UP: Warning "sim.piled_up",
        "At least 16 particles in a row have exactly the same position, or at least 2 lie at the \
         origin. Their coordinates were lost or overwritten, or the initial conditions are faulty.",
        Advice("take an earlier checkpoint; if your setup stacks particles, `--ignore sim.piled_up`");
    NOT_POSITIVE: Warning "sim.not_positive",
        "A quantity that the code keeps above zero, such as a density or a mass, is zero or negative. \
         Part of the array was lost or never written, or the run has gone wrong.",
        Advice("take an earlier checkpoint; if your setup allows such values, `--ignore sim.not_positive`");
    SAME_ID: Warning "sim.repeated_id",
        "Two particles have the same id. Part of the array may be overwritten or unwritten. Gadget-4 \
         refuses to start from such a snapshot.",
        Advice("take an earlier checkpoint; if your setup reuses ids, `--ignore sim.repeated_id`");
    FILL_IN_COORDINATE: Warning "netcdf.fill_in_coordinate",
        "A coordinate variable, such as the time, holds its `_FillValue` or netCDF's default for its \
         type, or is shorter than its dimension. Those records were skipped, or their writer was \
         stopped before it had finished them.",
        Advice("do not trust those records; `dumpview stats {file}` counts the fill values of each variable");
}
