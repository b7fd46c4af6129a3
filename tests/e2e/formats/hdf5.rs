//! Healthy HDF5 files against what h5py reads from them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use dumpview_engine::OpenFile;
use dumpview_formats::hdf5::Hdf5;
use dumpview_formats::{ElementType, Format, Layout, Value};
use serde_json::{Value as Json, json};

use crate::dumpview;
use crate::support::hdf5::{Specimen, assert_says, only};
use crate::support::{Checked, Scratch, corpus, read_json, sample};

/// Each corpus file that h5py can read, with its record in `expected.json`.
fn for_each_readable(mut visit: impl FnMut(&str, &Path, &Json)) {
    let Some(root) = corpus("hdf5") else { return };
    let (expected, scratch) = (read_json(&root.join("expected.json")), Scratch::new());
    for (name, record) in expected["files"].as_object().unwrap() {
        if record.get("datasets").is_some() {
            visit(name, &scratch.unpacked(&root.join(name)), record);
        }
    }
}

fn by_path(objects: Vec<Json>) -> BTreeMap<String, Json> {
    objects.into_iter().map(|object| (object["path"].as_str().unwrap().into(), object)).collect()
}

fn is_elsewhere(dataset: &Json) -> bool {
    dataset["layout"] == "virtual" || dataset.get("external").is_some()
}

fn open(path: &Path) -> Layout {
    OpenFile::open(path, None).unwrap().layout
}

fn metadata(path: &Path) -> BTreeMap<String, Value> {
    let mut all = BTreeMap::new();
    open(path).parsed.visit_metadata(&mut |key, value| {
        assert!(all.insert(key.to_owned(), value).is_none(), "{key} is not unique");
    });
    all
}

#[test]
fn healthy_files_raise_no_false_alarm() {
    for_each_readable(|name, path, record| {
        let datasets = || record["datasets"].as_object().unwrap().values();
        let has =
            |key| datasets().any(|dataset| dataset[key].as_u64().is_some_and(|count| count > 0));
        let checked = Checked::deep(path);
        for code in checked.alarms() {
            let is_real = match code {
                "data.nan" => has("nan"),
                "data.infinity" => has("inf"),
                "hdf5.not_closed" => record["superblock"]["flags"] == 1,
                "hdf5.seq_order" => name.ends_with("sample_output.h5.gz"),
                _ => false,
            };
            assert!(is_real && checked.0["verdict"] != "damaged", "{name}: {:#}", checked.0);
        }
        assert_ne!(checked.0["verdict"], "inconclusive", "{name}: {:#}", checked.0);
    });
}

#[test]
fn datasets_are_listed_as_h5py_lists_them() {
    for_each_readable(|name, path, record| {
        let (mut listed, expected) =
            (by_path(dumpview!("ls", "--json", path).objects()), &record["datasets"]);
        // h5py's visit stays within the file.
        let metadata = metadata(path);
        let links = metadata.iter().filter(|(_, it)| it.to_string().starts_with("external link"));
        for (link, _) in links {
            listed.retain(|array, _| !Path::new(array).starts_with(link));
        }
        assert_eq!(listed.len(), expected.as_object().unwrap().len(), "{name}");
        for (array, found) in listed {
            let (expected, context) = (&expected[&array], format!("{name} {array}"));
            assert_eq!(found["shape"], expected["shape"], "{context}");
            if !is_elsewhere(expected) {
                assert_eq!(found["stored_bytes"], expected["stored_bytes"], "{context}");
            }
            match expected["layout"].as_str().unwrap() {
                "chunked" => assert_eq!(found["blocks"], expected["chunks"], "{context}"),
                "contiguous" => assert_eq!(found["offset"], expected["offset"], "{context}"),
                _ => {}
            }
        }
    });
}

#[test]
fn statistics_equal_those_of_numpy() {
    for_each_readable(|name, path, record| {
        for (array, found) in by_path(dumpview!("stats", "--json", path).objects()) {
            let expected = &record["datasets"][&array];
            if expected.get("crc32").is_none() {
                continue;
            }
            for key in ["nan", "inf"] {
                assert_eq!(
                    found[key].as_u64(),
                    expected[key].as_u64().or(Some(0)),
                    "{name} {array} {key}"
                );
            }
            // NumPy's extremes include the infinities, which are written as strings.
            for key in ["min", "max"].into_iter().filter(|key| !expected[key].is_string()) {
                let is_equal = found[key] == expected[key]
                    || !expected[key].is_u64() && found[key].as_f64() == expected[key].as_f64();
                assert!(
                    is_equal,
                    "{name} {array} {key}: {} instead of {}",
                    found[key], expected[key]
                );
            }
        }
    });
}

#[test]
fn values_and_attribute_counts_equal_those_of_h5py() {
    for_each_readable(|name, path, record| {
        let layout = open(path);
        for (id, array) in layout.arrays.iter().enumerate() {
            let expected = record["datasets"][&array.path]["crc32"].as_u64();
            if expected.is_some() {
                let mut crc = crc32fast::Hasher::new();
                layout
                    .reader()
                    .all_batches(id)
                    .for_each(|(_, slab)| crc.update(&slab.complete().unwrap().bytes));
                assert_eq!(Some(crc.finalize().into()), expected, "{name} {}", array.path);
            }
        }
        let attributes = metadata(path).keys().filter(|key| key.contains('@')).count();
        assert_eq!(json!(attributes), record["attributes"], "{name}");
        let groups = layout.summary.facts.iter().find(|fact| fact.key == "groups").unwrap();
        assert_eq!(json!(groups.value), record["groups"], "{name}");
    });
}

#[test]
fn samples_hold_the_numbers_that_were_written() {
    for name in ["superblock_v1.h5", "offsets4_lengths8_v3.h5"] {
        let path = sample("hdf5").join(name);
        Checked::deep(&path).is("ok");
        let stats = dumpview!("stats", "--json", path, "gzip").exits(0).object();
        assert_eq!(
            [&stats["count"], &stats["max"], &stats["mean"]].map(Json::as_f64),
            [851.0, 850.0, 425.0].map(Some)
        );
    }
    let special = Checked::deep(&sample("hdf5/special_values.h5"));
    assert!(special.is("suspect").alarms().contains(&"data.infinity"));
}

#[test]
fn a_virtual_dataset_is_damaged_without_its_source() {
    dumpview!("check", "--deep", sample("hdf5/format_2x.h5")).exits(0);
    let alone = Specimen::sample("format_2x.h5").quick();
    let finding = only(alone.is("damaged"), "hdf5.missing_source");
    assert_says(finding, "vds_source.h5");
    assert_eq!(finding["arrays"], json!(["/virtual"]));
}

#[test]
fn unwritten_storage_is_one_note() {
    let Some(path) = corpus("hdf5/written/partial_v3.h5") else { return };
    let checked = Checked::quick(&path);
    let arrays =
        ["/chunked_never_written", "/contiguous_never_written", "/half_written", "/nan_fill_gzip"];
    assert_eq!(checked.is("ok").finding("hdf5.unwritten")["arrays"], json!(arrays));
    assert_says(checked.finding("hdf5.unwritten"), "8 of 16 chunks of /half_written");
}

/// The first elements of a dataset, as text.
fn shown(path: PathBuf, dataset: &str, count: usize) -> Vec<String> {
    let layout = open(&path);
    let id = layout.arrays.iter().position(|array| array.path == dataset).unwrap();
    let slab = layout.reader().rows(id, 0..count as u64);
    slab.elements().take(count).map(|bytes| layout.decode(id, bytes).to_string()).collect()
}

#[test]
fn composite_values_read_as_h5dump_shows_them() {
    let Some(root) = corpus("hdf5/public") else { return };
    let first = |file, dataset, count| shown(root.join(file), dataset, count);
    assert!(
        first("hdfgroup/tvlstr.h5", "/Dataset1", 1)[0]
            .starts_with("Four score and seven years ago")
    );
    assert_eq!(
        first("jhdf/test_enum_datasets_latest.hdf5", "/enum_uint16_data", 2),
        ["RED", "GREEN"]
    );
    assert_eq!(
        first("jhdf/test_vlen_datasets_latest.hdf5", "/vlen_int16_data", 3),
        ["[0]", "[1, 2]", "[3, 4, 5]"]
    );
    assert_eq!(first("hdfgroup/tobjref.h5", "/Dataset3", 3)[2], "/Group1");
    assert_eq!(first("hdfgroup/tdatareg.h5", "/Dataset1", 1), ["/Dataset2 [2:8, 2:8]"]);
    let person = &first("jhdf/compound_datasets_earliest.hdf5", "/contiguous_compound", 1)[0];
    assert!(
        person.starts_with("{firstName: Bob, surname: Smith, gender: MALE, age: 32"),
        "{person}"
    );
    let links = metadata(&root.join("hdfgroup/tall.h5"));
    assert_eq!(links["/g1/g1.2/g1.2.1/slink"], "soft link to somevalue".into());
    assert_eq!(links["/g1/g1.2/extlink"], "external link to somepath in somefile".into());
}

#[test]
fn complex_numbers_are_searched_for_nan_and_fit_numpy() {
    let mut specimen = Specimen::sample("format_2x.h5");
    let complex =
        specimen.healthy.layout.arrays.iter().find(|array| array.path == "/complex").unwrap();
    let ElementType::Composite(element) = &complex.element else { panic!("{complex:?}") };
    assert_eq!(element.numpy.as_deref(), Some("'<c16'"));
    let imaginary = specimen.data("/complex").start + 24;
    specimen.set(imaginary..imaginary + 8, f64::NAN.to_bits());
    assert_eq!(
        specimen.deep().finding_over("data.nan", imaginary..imaginary + 8)["arrays"],
        json!(["/complex"])
    );
}

#[test]
fn metadata_does_not_depend_on_how_a_file_is_stored() {
    let Some(root) = corpus("hdf5/written") else { return };
    let original = metadata(&root.join("openpmd/group_based.h5"));
    assert_eq!(original["/data/200@time"], 100.0.into());
    assert_eq!(original, metadata(&root.join("format_2x_repacked_openpmd.h5")));
}

#[test]
fn time_and_step_come_from_the_usual_places() {
    let Some(root) = corpus("hdf5/public") else { return };
    let identify = |file| Hdf5.identify(&open(&root.join(file)).source);
    assert_eq!(identify("pluto/data.0001.dbl.h5").time, Some(0.049457868883711634));
    assert_eq!(identify("phantom/mhd_00000.h5").time, Some(0.0));
    assert_eq!(identify("pyro/sod_x_0076.h5").step, Some(76));
    assert_eq!(identify("hdfgroup/tall.h5"), Default::default());
}

#[test]
fn the_published_ph5concat_output_has_keys_out_of_order() {
    let Some(path) = corpus("hdf5/public/ph5concat/sample_output.h5.gz") else { return };
    let scratch = Scratch::new();
    let checked = Checked::deep(&scratch.unpacked(&path));
    assert_eq!(checked.is("suspect").alarms(), ["hdf5.seq_order"; 3]);
    assert_says(&checked.0, "10 values of /spill/evt.seq are less than the key before");
}
