//! Dumps that Shamrock wrote, against what its own loader read from them.

use std::path::{Path, PathBuf};

use serde_json::Value as Json;

use crate::dumpview;
use crate::support::{Checked, corpus, files_below, read_json};

fn dumps() -> Vec<(PathBuf, Json)> {
    let Some(folder) = corpus("shamrock") else { return Vec::new() };
    let dumps = files_below(&folder, ".sham");
    assert!(dumps.len() >= 21);
    dumps
        .into_iter()
        .map(|path| (path.clone(), read_json(&path.with_extension("expected.json"))))
        .collect()
}

fn numbers(components: &Json) -> impl Iterator<Item = f64> {
    components.as_array().unwrap().iter().filter_map(Json::as_f64)
}

/// The loader's figures are per component; ours are over all components.
#[track_caller]
fn assert_same_stats(ours: &Json, theirs: &Json, values_per_object: u64, context: &Path) {
    let context = format!("{}: {ours} against {theirs}", context.display());
    let count = theirs["count"].as_u64().unwrap() * values_per_object;
    assert_eq!(ours["count"], count, "{context}");
    let (min, max) =
        (numbers(&theirs["min"]).reduce(f64::min), numbers(&theirs["max"]).reduce(f64::max));
    assert_eq!((ours["min"].as_f64(), ours["max"].as_f64()), (min, max), "{context}");
    for key in ["nan", "inf"] {
        assert_eq!(ours[key].as_f64(), Some(numbers(&theirs[key]).sum::<f64>() + 0.0), "{context}");
    }
    let magnitude = count as f64 * min.unwrap_or(0.0).abs().max(max.unwrap_or(0.0).abs());
    let difference = ours["sum"].as_f64().unwrap() - numbers(&theirs["sum"]).sum::<f64>();
    assert!(difference.abs() <= 1e-14 * magnitude, "{context}");
}

#[test]
fn healthy_dumps_are_ok_and_dead_patches_are_damage() {
    for (path, expected) in dumps() {
        let checked = Checked::deep(&path);
        if expected["upstream_loader_accepts"] == true {
            checked.is("ok");
        } else {
            assert_eq!(checked.is("damaged").alarms(), ["shamrock.dead_patches"]);
        }
    }
}

#[test]
fn statistics_per_patch_equal_the_loaders() {
    for (path, expected) in dumps() {
        let arrays = dumpview!("stats", "--json", "--blocks", path).exits(0).objects();
        let (fields, patches) =
            (expected["fields"].as_array().unwrap(), expected["patches"].as_array().unwrap());
        assert_eq!(arrays.len(), fields.len());
        for (array, field) in arrays.iter().zip(fields) {
            let name = field["name"].as_str().unwrap();
            assert_eq!(array["path"], format!("/{name}"));
            let per_object =
                field["nvar"].as_u64().unwrap() * field["min"].as_array().unwrap().len() as u64;
            assert_same_stats(array, field, per_object, &path);
            let blocks = array["block_list"].as_array().unwrap();
            assert_eq!(blocks.len(), patches.len());
            for patch in patches {
                let block = blocks.iter().find(|block| block["id"] == patch["id"]).unwrap();
                match patch["object_count"].as_u64().unwrap() {
                    0 => assert_eq!(block["count"], 0),
                    _ => assert_same_stats(block, &patch["fields"][name], per_object, &path),
                }
            }
        }
    }
}

#[test]
fn info_and_ls_agree_with_the_loader() {
    for (path, expected) in dumps() {
        let (info, container) =
            (dumpview!("info", "--json", path).object(), &expected["container"]);
        assert_eq!(info["expected_size"], container["file_size"]);
        assert_eq!(info["time"].as_f64(), container["time"].as_f64());
        assert_eq!(info["details"]["dt"].as_f64(), container["dt"].as_f64());
        assert_eq!(info["details"]["offsets"] == "current", container["offset_mode"] == "current");
        assert_eq!(
            info["details"]["sinks"].as_u64().unwrap_or(0),
            container["sink_count"].as_u64().unwrap_or(0)
        );
        assert_eq!(info["details"]["objects"], expected["object_count"]);

        let arrays = dumpview!("ls", "--json", path).exits(0).objects();
        for (array, field) in arrays.iter().zip(expected["fields"].as_array().unwrap()) {
            let (nvar, components) =
                (field["nvar"].as_u64().unwrap(), field["min"].as_array().unwrap().len() as u64);
            let mut shape = vec![field["count"].as_u64().unwrap()];
            shape.extend([nvar, components].into_iter().filter(|&extent| extent > 1));
            assert_eq!(array["shape"], Json::from(shape));
            assert_eq!(array["dtype"].as_str(), field["type"].as_str().unwrap().split('_').next());
        }
    }
}

#[test]
fn a_cut_legacy_dump_is_still_told_from_a_current_one() {
    let Some(path) = corpus("shamrock/v2024_10_sph.sham") else { return };
    let (scratch, bytes) = (crate::support::Scratch::new(), crate::support::read(&path));
    let checked = Checked::quick(&scratch.write("cut.sham", &bytes[..bytes.len() - 9000]));
    assert_eq!(checked.alarms(), ["shamrock.truncated"]);
    assert_eq!(checked.finding("shamrock.truncated")["length"], 9000);
    checked.finding("shamrock.legacy_offsets");
}
