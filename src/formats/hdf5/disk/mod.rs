//! The on-disk structures of HDF5, a module for each, named as the specification names them.

pub mod btree1;
pub mod btree2;
pub mod chunks;
pub mod cursor;
pub mod dense;
pub mod fractal_blocks;
pub mod fractal_heap;
pub mod free_space;
pub mod global_heap;
pub mod header;
pub mod local_heap;
pub mod message;
pub mod selection;
pub mod superblock;
pub mod symbol_table;
