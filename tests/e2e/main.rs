//! The real binary, end to end. One test binary keeps the edit-test loop quick.

#[path = "../mutants/mod.rs"]
mod mutants;
#[path = "../terminal.rs"]
mod terminal;
#[path = "../writers/mod.rs"]
mod writers;

mod confined;
mod mpi_support;
mod python;
mod support;

mod assign;
mod commands;
mod concat;
mod concat_failures;
mod concat_support;
mod diff;
mod diff_hdf5;
mod diff_rows;
mod extract;
mod extract_corpus;
mod findings_page;
mod folders;
mod hdf5;
mod hdf5_damage;
mod hdf5_support;
mod hdf5_tree;
mod hostile;
mod inspector;
mod inspector_support;
mod inspector_terminal;
mod inspector_views;
mod io_bench;
mod io_bench_safety;
mod latest;
mod live_findings;
mod mishaps;
mod mpi_failures;
mod mpi_handover;
mod mpi_scan;
mod mutations;
mod odd_inputs;
mod openpmd;
mod plan;
mod repack;
mod rescue;
mod rescue_hdf5;
mod rescue_shamrock;
mod rescue_vlsv;
mod runs;
mod seals;
mod shamrock_corpus;
mod shamrock_damage;
mod shamrock_headers;
mod vlsv;
mod vlsv_corpus;
mod vlsv_damage;
mod vlsv_properties;
mod vlsv_rules;
mod vlsv_specimen;
mod zero_runs;
