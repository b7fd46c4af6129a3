//! Reading each format: healthy files, damaged ones, and what independent readers make of them.

mod adios2_corpus;
mod adios2_damage;
mod causes;
mod codes_corpus;
mod codes_grids;
mod codes_particles;
mod codes_sets;
mod hdf5;
mod hdf5_damage;
mod hdf5_fields;
mod hdf5_filters;
mod hdf5_many;
mod hdf5_tree;
mod iterations;
mod netcdf;
mod openpmd;
mod shamrock_corpus;
mod shamrock_damage;
mod shamrock_headers;
mod vlsv;
mod vlsv_corpus;
mod vlsv_damage;
mod vlsv_properties;
mod vlsv_rules;
