//! What the search of HDF5 files finds, and what a sibling adds. The peers hold the cases.

use std::ffi::OsStr;

use crate::support::hdf5::child;
use crate::support::mpi::Core;
use crate::support::python::has_modules;
use crate::support::{
    BINARY, Checked, Run, Scratch, corpus, in_repository, open_in_memory, read, sample,
};

/// Runs a peer, which has to succeed, and passes on what it prints.
#[track_caller]
fn peer(name: &str, modules: &str, before: &[&str], after: &[&OsStr]) {
    let Some(core) = Core::find().filter(|_| has_modules(modules)) else { return };
    let (scratch, mut python) = (Scratch::new(), core.program("python3"));
    python.arg(in_repository("tests/e2e/commands").join(name));
    python.args(before).arg(&core.binary).args(after).current_dir(scratch.dir());
    print!("{}", Run::of(&mut python).exits(0).stdout);
}

#[track_caller]
fn scenario(name: &str) {
    peer("search_peer.py", "h5py", &[BINARY], &[name.as_ref()]);
}

#[track_caller]
fn stop_writers(how: &str, version: &str, cases: &str) {
    peer("killed_peer.py", "h5py", &[], &[how, version, cases].map(OsStr::new));
}

#[track_caller]
fn comes_back(name: &str, datasets: &str) {
    let Some(path) = corpus(&format!("../cases/{name}.h5")) else { return };
    peer("search_peer.py", "h5py", &[BINARY], &["case".as_ref(), path.as_ref(), datasets.as_ref()]);
}

#[test]
fn the_members_of_a_lost_symbol_node_come_back() {
    comes_back("symbol-node-lost", "120");
}

#[test]
fn what_was_written_after_the_last_flush_comes_back() {
    comes_back("killed-after-flush", "188");
}

#[test]
fn the_datasets_of_a_file_that_was_never_flushed_come_back() {
    comes_back("never-flushed", "477");
}

#[test]
fn the_datasets_below_a_lost_root_come_back() {
    comes_back("root-header-lost", "3");
}

#[test]
fn members_get_their_paths_back() {
    scenario("names");
}

#[test]
fn deleted_objects_are_not_passed_off_as_current() {
    scenario("deleted");
}

#[test]
fn embedded_and_shifted_headers_are_no_objects() {
    scenario("impostors");
}

#[test]
fn chunks_come_back_without_the_top_of_their_index() {
    scenario("chunks");
}

#[test]
fn bytes_that_were_added_or_dropped_are_a_doubt() {
    scenario("stray_bytes");
}

#[test]
fn a_brief_search_says_what_it_left_out() {
    scenario("effort");
}

#[test]
fn a_sibling_locates_raw_data() {
    let Some(folder) = corpus("../cases/no-metadata") else { return };
    peer("search_peer.py", "h5py", &[BINARY], &["no_metadata".as_ref(), folder.as_ref()]);
}

#[test]
fn a_sibling_supplies_names_and_attributes_but_no_values() {
    scenario("same_layout");
}

#[test]
fn openpmd_api_opens_cut_files_that_were_rescued_with_a_sibling() {
    let Some(folder) = corpus("hdf5") else { return };
    let words = ["openpmd".as_ref(), folder.as_os_str()];
    peer("search_peer.py", "h5py, openpmd_api", &[BINARY], &words);
}

#[test]
fn a_cut_header_keeps_its_whole_messages() {
    let Some(path) = corpus("hdf5/written/openpmd/file_000100.h5") else { return };
    peer("search_peer.py", "h5py, openpmd_api", &[BINARY], &["cut_header".as_ref(), path.as_ref()]);
}

#[test]
fn a_cut_chunk_keeps_its_whole_rows() {
    scenario("cut_chunk");
}

#[test]
fn what_killed_writers_of_the_old_format_flushed_comes_back() {
    stop_writers("kill", "earliest", "50");
}

#[test]
fn what_killed_writers_of_the_new_format_flushed_comes_back() {
    stop_writers("kill", "latest", "50");
}

#[test]
fn what_was_flushed_before_the_disk_was_full_comes_back() {
    stop_writers("full", "earliest", "15");
    stop_writers("full", "latest", "15");
}

#[test]
fn found_objects_are_in_the_tree_and_own_their_bytes() {
    let Some(damaged) = corpus("../cases/root-header-lost.h5") else { return };
    let layout = open_in_memory("in.h5", read(&damaged)).unwrap().layout;
    let path = ["/", "lost+found", "group_447", "angle"];
    let node = path.iter().fold(layout.root().clone(), |node, name| child(&node, name));
    assert!(node.note.as_deref().is_some_and(|note| note.contains("may be deleted")));
    let place = layout.locate(node.range.unwrap().start + 8);
    assert_eq!(place.nodes.iter().map(|node| &*node.name).collect::<Vec<_>>(), path);
}

#[test]
fn a_healthy_file_is_not_searched() {
    // Unused space before the stored end, as deleting a dataset leaves it.
    const UNUSED: usize = 4 << 20;
    let healthy = read(&sample("hdf5/superblock_v1.h5"));
    let end_at = 44..52;
    let mut roomy = [&healthy[..], &[7; UNUSED]].concat();
    let size = roomy.len() as u64;
    roomy[end_at].copy_from_slice(&size.to_le_bytes());
    let requested = |bytes| open_in_memory("in.h5", bytes).unwrap().layout.source.bytes_requested();
    assert!(requested(roomy.clone()) < requested(healthy) + 1024);
    Checked::quick(&Scratch::new().write("in.h5", roomy)).is("ok");
}
