use crate::Role;

/// How the codes that write a format keep their checkpoints.
#[derive(Clone, Copy, Debug, Default)]
pub struct SeriesRules {
    /// The code restarts from the highest-numbered file in the folder, whatever it is told.
    pub restarts_from_highest_number: bool,
    /// The extension of a JSON file that may go with each checkpoint. If some have one, all must.
    pub companion_extension: Option<&'static str>,
    /// All checkpoints of a run have the same arrays.
    pub has_fixed_arrays: bool,
    /// One snapshot may be several files, named like `snap_003.0.hdf5`.
    pub has_multi_file_snapshots: bool,
    /// The attributes in which such a file gives the number of parts.
    pub part_count_attributes: &'static [&'static str],
}

/// What a file's name says by the conventions of its code.
#[derive(Clone, Debug, Default)]
pub struct Convention {
    /// The series that it belongs to, as a shell pattern, where its numbers alone would not tell.
    pub series: Option<String>,
    /// What such a file is good for, in case it is too damaged to say.
    pub role: Role,
    /// The name is reused in turns, so its number says nothing about the order.
    pub cycles: bool,
    /// Where in the name the digits stand that number the parts of one checkpoint.
    pub part: Option<std::ops::Range<usize>>,
    /// The name of the file beside it that the code is given for a restart, if that is another.
    pub entry: Option<String>,
}
