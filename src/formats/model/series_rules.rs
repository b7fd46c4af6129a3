use crate::Role;

/// How the codes that write a format keep their checkpoints.
#[derive(Clone, Copy, Debug, Default)]
pub struct SeriesRules {
    /// The code restarts from the highest-numbered file in the folder, whatever it is told.
    pub restarts_from_highest_number: bool,
    /// All checkpoints of a run have the same arrays.
    pub has_fixed_arrays: bool,
    /// One checkpoint may be several files of this format.
    pub may_have_parts: bool,
    /// Where there is nothing but output for analysis, `latest` offers the newest of that. The format
    /// serves many codes, and some can begin from such a file.
    pub offers_output: bool,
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
