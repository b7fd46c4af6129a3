//! Each kind of damage to an HDF5 file gets one finding, which says where it is and what it costs.

use dumpview_formats::hdf5::Hdf5;
use serde_json::json;

use crate::dumpview;
use crate::support::hdf5::{Specimen, assert_says, bytes_of, child, only, reseal};
use crate::support::python::written_by_h5py;
use crate::support::{Checked, Scratch, corpus, range_of};

const OLD: &str = "superblock_v1.h5";
const NEW: &str = "offsets4_lengths8_v3.h5";

fn from_corpus(name: &str) -> Option<Specimen> {
    corpus("hdf5").map(|root| Specimen::of(&root.join(name)))
}

/// How many values of a dataset can still be read.
fn readable(specimen: &Specimen, dataset: &str) -> u64 {
    dumpview!("stats", "--json", specimen.write(), dataset).object()["count"].as_u64().unwrap()
}

#[test]
fn each_killed_writer_gets_its_finding() {
    let Some(root) = corpus("hdf5/written") else { return };
    let cases = [
        ("mpi_v0_before_flush", "damaged", "hdf5.no_superblock"),
        ("mpi_v3_before_flush", "damaged", "hdf5.no_superblock"),
        ("v0_before_flush", "damaged", "hdf5.never_flushed"),
        ("v2_before_flush", "damaged", "hdf5.never_flushed"),
        ("v3_before_flush", "damaged", "hdf5.never_flushed"),
        ("v0_after_flush", "suspect", "hdf5.not_closed"),
        ("v2_after_flush_more_writes", "suspect", "hdf5.not_closed"),
        ("v3_after_flush", "damaged", "hdf5.not_closed"),
        ("v3_after_flush_more_writes", "damaged", "hdf5.not_closed"),
        ("v3_swmr", "damaged", "hdf5.not_closed"),
    ];
    for (name, verdict, code) in cases {
        let path = root.join(format!("killed_{name}.h5"));
        let checked = Checked::quick(&path);
        let finding = only(checked.is(verdict), code);
        if name.ends_with("more_writes") {
            assert_says(finding, "after the last flush");
            assert_eq!(json!(range_of(finding).end), checked.0["size"]);
        }
        if code == "hdf5.not_closed" {
            assert_eq!(
                dumpview!("stats", "--json", path, "vel").object()["max"].as_f64(),
                Some(12000.0)
            );
        }
    }
}

#[test]
fn status_flags_mean_what_the_superblock_version_gives_them() {
    for (name, flags, verdict) in [(OLD, 3, "ok"), (OLD, 1, "suspect"), (NEW, 1, "damaged")] {
        let mut specimen = Specimen::sample(name);
        let superblock = Hdf5::superblock(&specimen.healthy.layout.source).unwrap();
        specimen.set(superblock.flags_at.indices(), flags);
        if superblock.checksum_at.is_some() {
            reseal(&mut specimen.bytes[superblock.range.indices()]);
        }
        specimen.quick().is(verdict);
    }
}

#[test]
fn datasets_outlive_the_names_that_a_cut_takes() {
    let mut specimen = Specimen::sample("special_values.h5");
    let (size, cut) = (specimen.bytes.len(), specimen.data("/float_be_f4").start + 8);
    specimen.bytes.truncate(cut);
    let checked = specimen.quick();
    assert_eq!(range_of(only(checked.is("damaged"), "hdf5.truncated")), cut..size);
    assert_says(&checked.0, "names of members of /");
    let listed = dumpview!("ls", "--json", specimen.write()).objects();
    let intact = listed.iter().find(|array| array["offset"] == specimen.data("/float_le_f8").start);
    assert_eq!(readable(&specimen, intact.unwrap()["path"].as_str().unwrap()), 8);
}

#[test]
fn a_cut_names_the_rows_and_chunks_lost() {
    let mut specimen = Specimen::sample(NEW);
    let cut = bytes_of(&child(&specimen.object("/g/gzip"), "chunk [32:37, 10:15]")).start + 1;
    specimen.bytes.truncate(cut);
    assert_says(
        only(&specimen.deep(), "hdf5.truncated"),
        "/g/gzip [32:37, 10:23] (3 of 25 chunks)",
    );
    assert_eq!(readable(&specimen, "gzip"), 37 * 23 - 5 * 13);
    assert_eq!(readable(&specimen, "contiguous"), 70);

    let Some(mut specimen) = from_corpus("written/killed_mpi_v0_after_flush.h5") else { return };
    specimen.bytes.truncate(specimen.bytes.len() - 8000);
    assert_says(
        only(&specimen.quick(), "hdf5.truncated"),
        "[23000:24000] (1,000 of 24,000 elements)",
    );
}

#[test]
fn bytes_after_the_end_are_a_warning_unless_they_are_padding() {
    for (byte, len, verdict) in [(7, 4000, "suspect"), (0, 4000, "ok"), (7, 6, "ok")] {
        let mut specimen = Specimen::sample(NEW);
        let end = specimen.bytes.len();
        specimen.bytes.resize(end + len, byte);
        assert_eq!(
            range_of(specimen.quick().is(verdict).finding("hdf5.trailing_bytes")),
            end..end + len
        );
    }
}

#[test]
fn a_stale_end_of_file_hides_data_from_libhdf5() {
    let mut specimen = Specimen::sample(OLD);
    let field = Hdf5::superblock(&specimen.healthy.layout.source).unwrap().end_of_file_at.indices();
    specimen.set(field.clone(), specimen.bytes.len() as u64 - 200);
    let checked = specimen.quick();
    assert_eq!(only(&checked, "hdf5.past_end"), checked.finding_over("hdf5.past_end", field));
}

#[test]
fn a_file_without_a_superblock_is_damaged_by_its_name() {
    let scratch = Scratch::new();
    for (bytes, words) in
        [(&b""[..], "is empty"), (&[0; 5000], "nothing but zeros"), (b"<html>404", "signature")]
    {
        assert_says(
            only(Checked::quick(&scratch.write("a.h5", bytes)).is("damaged"), "hdf5.no_superblock"),
            words,
        );
    }
    let Some(mut specimen) = from_corpus("written/index_btree1.h5") else { return };
    specimen.bytes[..96].fill(0);
    assert_eq!(range_of(only(&specimen.quick(), "hdf5.no_superblock")), 0..96);
    assert_eq!(readable(&specimen, "three_levels"), 9000);
}

#[test]
fn a_flipped_bit_under_a_checksum_costs_only_its_object() {
    let mut specimen = Specimen::sample(NEW);
    let address = specimen.message_field("/g/contiguous", "data layout message", "address");
    specimen.bytes[address.start] ^= 8;
    let checked = specimen.deep();
    let finding = only(&checked, "hdf5.bad_checksum");
    assert_eq!(
        range_of(finding),
        bytes_of(&specimen.structures("/g/contiguous", "object header")[0])
    );
    assert_eq!(finding["arrays"], json!(["/g/contiguous"]));
    assert_eq!(readable(&specimen, "gzip"), 37 * 23);
}

#[test]
fn a_flipped_address_without_a_checksum_shows_as_overlap_or_overrun() {
    for (byte, bit, code) in [(0, 8, "hdf5.overlap"), (3, 1, "hdf5.past_end")] {
        let mut specimen = Specimen::sample("special_values.h5");
        let address = specimen.message_field("/float_be_f8", "data layout message", "address");
        specimen.bytes[address.start + byte] ^= bit;
        let checked = specimen.quick();
        assert_eq!(only(&checked, code), checked.finding_over(code, address));
        assert_says(&checked.finding(code)["arrays"], "/float_be_f8");
    }
}

#[test]
fn a_shape_that_contradicts_the_stored_size_is_reported() {
    let mut specimen = Specimen::sample(OLD);
    specimen.set(specimen.message_field("/g/contiguous", "dataspace message", "dimension size"), 3);
    assert_says(
        only(&specimen.quick(), "hdf5.inconsistent"),
        "stores 560 bytes, but 10 x 3 elements",
    );
    specimen.set(specimen.message_field("/g/contiguous", "data layout message", "size"), 16);
    assert_says(only(&specimen.quick(), "hdf5.invalid_field"), "all values of /g/contiguous");
}

#[test]
fn zeros_in_a_compressed_chunk_name_that_chunk() {
    let mut specimen = Specimen::sample(OLD);
    let chunk = bytes_of(&child(&specimen.object("/g/gzip"), "chunk [8:16, 5:10]"));
    specimen.bytes[chunk.start + 10..chunk.end - 10].fill(0);
    specimen.quick().is("ok");
    assert_says(only(&specimen.deep(), "data.undecodable"), "[8:16, 5:10]");
}

#[test]
fn zeros_inside_a_btree_node_cost_only_those_chunks() {
    let Some(mut specimen) = from_corpus("written/index_btree1.h5") else { return };
    let leaf = bytes_of(&specimen.structures("/three_levels", "B-tree node")[2]);
    let zeros = leaf.start + 24 + 10 * 32..leaf.start + 24 + 20 * 32;
    specimen.bytes[zeros.clone()].fill(0);
    let checked = specimen.deep();
    assert_eq!(
        only(&checked, "hdf5.zeroed_metadata"),
        checked.finding_over("hdf5.zeroed_metadata", zeros)
    );
    // libhdf5 misses chunk 9 too, because the key that follows it is gone.
    assert_says(&checked.0, "/three_levels [18:40] (11 of 4,500 chunks)");
    assert_eq!(readable(&specimen, "three_levels"), 9000 - 22);
}

#[test]
fn a_lost_node_of_any_index_costs_only_what_hangs_below_it() {
    // Each case ends with the values of the dataset, and those of them in the node's chunks.
    let cases = [
        ("btree1", "/three_levels", "B-tree node", 5, 9000, 114),
        ("btree2", "/depth2", "B-tree leaf node", 5, 10000, 83),
        ("extensible_array", "/secondary_blocks", "extensible array data block", 5, 3000, 64),
        ("extensible_array", "/unlimited_last", "extensible array data block", 1, 805, 350),
        ("fixed_array", "/paged", "data block page", 2, 5000, 904),
    ];
    for (index, dataset, structure, position, values, below_node) in cases {
        let Some(mut specimen) = from_corpus(&format!("written/index_{index}.h5")) else { return };
        let node = bytes_of(&specimen.structures(dataset, structure)[position]);
        specimen.bytes[node.clone()].fill(0);
        let checked = specimen.deep();
        assert_eq!(
            only(&checked, "hdf5.zeroed_metadata"),
            checked.finding_over("hdf5.zeroed_metadata", node)
        );
        assert_says(&checked.0, &format!("{dataset} ["));
        assert_eq!(readable(&specimen, dataset), values - below_node, "{dataset}");
    }
}

#[test]
fn a_zero_byte_of_the_next_chunk_does_not_make_it_lost() {
    let script = r#"
with h5py.File("paged.h5", "w", libver="latest") as file:
    file.create_dataset("paged", data=np.arange(1, 1101, dtype="<i4") * 256, chunks=(1,))
"#;
    let Some(folder) = written_by_h5py(script) else { return };
    let mut specimen = Specimen::of(&folder.path("paged.h5"));
    let page = bytes_of(&specimen.structures("/paged", "data block page")[1]);
    assert_eq!(specimen.bytes[page.end], 0);
    specimen.bytes[page].fill(0);
    let checked = specimen.quick();
    let lost = &only(&checked, "hdf5.zeroed_metadata")["lost"];
    assert_eq!(lost, "/paged [1024:1100] (76 of 1,100 chunks)");
}

#[test]
fn a_long_run_of_zeros_over_many_structures_is_one_finding() {
    let Some(mut specimen) = from_corpus("public/jhdf/test_large_group_earliest.hdf5") else {
        return;
    };
    specimen.bytes[65536..131072].fill(0);
    let checked = specimen.quick();
    assert_eq!(
        only(&checked, "hdf5.zeroed_metadata"),
        checked.finding_over("hdf5.zeroed_metadata", 65536..131072)
    );
    assert!((500..1000).contains(&dumpview!("ls", "--json", specimen.write()).objects().len()));
}

#[test]
fn keys_out_of_order_and_cycles_are_errors() {
    let mut specimen = Specimen::sample(OLD);
    let node = bytes_of(&specimen.structures("/g/gzip", "B-tree node")[1]);
    let row_of_third_key = node.start + 24 + 2 * 40 + 8;
    specimen.set(row_of_third_key..row_of_third_key + 8, 32);
    assert_says(only(&specimen.quick(), "hdf5.key_order"), "/g/gzip [0:8, 10:15]");

    let mut specimen = Specimen::sample(OLD);
    let tree_of_root = bytes_of(&specimen.structures("/", "B-tree node")[0]).start as u64;
    specimen
        .set(specimen.message_field("/g", "symbol table message", "B-tree address"), tree_of_root);
    assert_says(only(&specimen.quick(), "hdf5.cycle"), "/g: the address");
    dumpview!("ls", specimen.write()).prints("/g/gzip");
}

#[test]
fn a_member_that_drops_out_of_an_old_group_is_noticed() {
    let mut specimen = Specimen::sample(OLD);
    specimen.set(
        bytes_of(&child(&specimen.structures("/g", "symbol table node")[0], "number of symbols")),
        1,
    );
    assert_says(only(&specimen.quick(), "hdf5.inconsistent"), "`gzip`");
}

#[test]
fn a_newer_message_under_a_valid_checksum_is_unchecked_not_damaged() {
    let mut specimen = Specimen::sample(NEW);
    specimen.set(specimen.message_field("/g/gzip", "data layout message", "version"), 9);
    let header = bytes_of(&specimen.structures("/g/gzip", "object header")[0]);
    reseal(&mut specimen.bytes[header]);
    assert_says(
        &specimen.quick().is("inconclusive").0["unchecked"],
        "/g/gzip: the data layout message",
    );
}

#[test]
fn a_deep_check_follows_variable_length_values_into_the_heap() {
    let Some(mut specimen) = from_corpus("public/jhdf/test_vlen_datasets_latest.hdf5") else {
        return;
    };
    let heap = child(specimen.healthy.layout.root(), "global heap").children().get(0).unwrap();
    let heap = bytes_of(&heap);
    specimen.replace(heap.clone(), &5f64.to_le_bytes(), &f64::NAN.to_le_bytes());
    assert_says(only(&specimen.deep(), "hdf5.vlen_not_finite"), "[2]");
    specimen.bytes[heap.clone()].fill(0);
    specimen.quick().is("ok");
    specimen.deep().is("damaged").finding_over("hdf5.heap_reference", heap.start..heap.start + 4);
}
