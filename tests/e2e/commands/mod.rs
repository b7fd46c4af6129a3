//! The commands of `dumpview`: what they print, write and exit with.

mod assign;
mod diff;
mod diff_hdf5;
mod diff_rows;
mod extract;
mod extract_corpus;
mod findings_page;
mod folders;
mod foreign_bytes;
mod latest;
mod names;
mod output;
mod plan;
mod release;
mod rescue;
mod rescue_fitness;
mod rescue_hdf5;
mod rescue_shamrock;
mod rescue_vlsv;
mod seals;
mod sets;
mod sets_aside;
mod sources;
mod zero_runs;
