//! The corpus of ADIOS2 outputs, against its README and against what the library read of it.

use std::collections::BTreeMap;
use std::path::Path;

use dumpview_engine::OpenFile;
use itertools::Itertools;
use serde_json::{Value as Json, json};

use crate::dumpview;
use crate::support::adios2::Output;
use crate::support::python::python;
use crate::support::{Checked, corpus, read_json};

/// The warnings and errors that stand for the rules which the README says an output breaks.
fn expected_alarms(name: &str) -> &'static str {
    let (folder, name) = name.split_once('/').unwrap();
    let is_bp4 = folder == "bp4" || name.starts_with("bp4-");
    let name = name.trim_start_matches("bp4-").trim_start_matches("bp5-");
    match (name.split('.').next().unwrap(), is_bp4) {
        ("flushes", true) => "step_numbers",
        ("idle-rank", true) => "groups uncovered",
        ("idle-rank", false) => "uncovered",
        ("empty-step", true) => "groups step_numbers",
        ("special", _) => "data.infinity data.nan outside_shape overlap uncovered",
        ("after-open" | "first-step" | "openpmd-file/sim_000100", _) => "no_step",
        ("between-steps" | "before-close", _) => "not_closed",
        ("in-data", true) => "groups not_closed",
        ("in-data" | "ranks4-mid-step" | "openpmd-variable", false) => "not_closed surplus_data",
        ("in-md0" | "before-index" | "ranks4-before-index", _) => {
            "not_closed surplus_data unfinished_step"
        }
        ("in-index", _) => "index not_closed surplus_data unfinished_step",
        ("then-appended", true) => "metadata_gap surplus_data",
        ("then-appended", false) => "metadata_gap",
        ("ranks4-mid-step", true) => "not_closed step_numbers surplus_data",
        _ => "",
    }
}

fn for_each_output(mut test: impl FnMut(&str, &Path, &Json, &Json)) {
    let Some(all) = corpus("adios2/expected.json").map(|path| read_json(&path)) else { return };
    assert!(all.as_object().unwrap().len() >= 96);
    for (name, expected) in all.as_object().unwrap() {
        test(name, &Output::of_corpus(name).unwrap().path, expected, &all);
    }
}

#[test]
fn every_output_gets_its_verdict() {
    for_each_output(|name, path, expected, _| {
        let checked = Checked::deep(path);
        let alarms = checked.alarms().into_iter().map(|code| code.trim_start_matches("adios2."));
        assert_eq!(alarms.sorted().dedup().join(" "), expected_alarms(name), "{name}");
        assert_eq!(checked.0["unchecked"], json!([]), "{name}");
        let details = &dumpview!("info", "--json", path).object()["details"];
        assert_eq!(details["library"], expected["written_by"], "{name}");
        if expected["steps"].as_u64() > Some(0) && expected["caveat"].is_null() {
            assert_eq!(details["engine"], format!("BP{}", expected["format"]), "{name}");
            assert_eq!(details["steps"], expected["steps"], "{name}");
            assert_eq!(details["closed"], expected["closed"], "{name}");
        }
    });
}

/// The output whose values a caveat names as the true ones, and how many steps of it.
fn true_values<'a>(name: &str, own: &'a Json, all: &'a Json) -> (&'a Json, u64) {
    match name {
        "bp4/empty-step.bp" => (&all["bp5/empty-step.bp"], 3),
        "bp4/flushes.bp" => (&all["bp5/flushes.bp"], 2),
        "killed/bp4-in-index.bp" => (&all["killed/bp4-twin.bp"], 2),
        "killed/bp4-ranks4-mid-step.bp" => (&all["killed/bp5-ranks4-mid-step.bp"], 1),
        "killed/bp5-then-appended.bp" => (&all["killed/bp5-twin.bp"], 3),
        _ => (own, own["steps"].as_u64().unwrap_or(0)),
    }
}

fn by_path(objects: Vec<Json>) -> BTreeMap<String, Json> {
    objects.into_iter().map(|it| (it["path"].as_str().unwrap().into(), it)).collect()
}

fn entries(object: &Json) -> impl Iterator<Item = (&String, &Json)> {
    object.as_object().into_iter().flatten()
}

#[test]
fn every_variable_has_the_blocks_and_values_that_the_library_read() {
    let mut compared = 0;
    for_each_output(|name, path, own, all| {
        let (expected, steps) = true_values(name, own, all);
        let mut listed = by_path(dumpview!("ls", "--blocks", "--json", path).objects());
        let stats = by_path(dumpview!("stats", "--json", path).objects());
        let file = OpenFile::open(path, None).unwrap();
        for (variable, about) in entries(&expected["variables"]) {
            let kept = entries(&about["steps"]).filter(|it| it.0.parse::<u64>().unwrap() < steps);
            for (step, read) in kept {
                let array = format!("/{step}/{}", variable.trim_start_matches('/'));
                let place = format!("{name} {array}");
                let ours = listed.remove(&array).unwrap_or_else(|| panic!("no {place}"));
                if about["caveat"].is_null() {
                    compare_blocks(&ours, about, read, expected["format"] == 5, &place);
                }
                // What lies beyond the shape is no value of the array.
                if about["caveat"].is_null() && variable != "outside" {
                    compare_bytes(&file, &array, read, &place);
                    stats.get(&array).into_iter().for_each(|it| compare_stats(it, read, &place));
                    compared += 1;
                }
            }
        }
        listed.retain(|array, _| {
            !array.starts_with(&format!("/{steps}/")) || own["caveat"].is_null()
        });
        let unknown = listed.into_keys().collect_vec();
        assert!(unknown.is_empty() || name == "bp5/struct.bp", "{name} also has {unknown:?}");
    });
    assert!(compared > 1500, "{compared}");
}

fn compare_blocks(ours: &Json, about: &Json, read: &Json, has_ranks: bool, place: &str) {
    let dtype = match about["dtype"].as_str().unwrap() {
        "c64" => "complex(f32)",
        "c128" => "complex(f64)",
        "f128" => "f80",
        "char" => "i8",
        other => other,
    };
    let own_type = ours["dtype"].as_str().unwrap();
    assert!(own_type == dtype || own_type.starts_with("string(") && dtype == "string", "{place}");
    assert_eq!(ours["blocks"], read["blocks"], "{place}");
    let blocks = || ours["block_list"].as_array().unwrap().iter();
    let of_blocks = |key: &str| Json::from_iter(blocks().map(|block| block[key].clone()));
    if about["kind"] != "local_array" {
        assert_eq!(ours["shape"], read["shape"], "{place}");
    }
    if about["kind"] == "global_array" {
        assert_eq!(of_blocks("start"), read["starts"], "{place}");
    }
    if about["kind"] != "global_value" {
        assert_eq!(of_blocks("extent"), read["counts"], "{place}");
    }
    if has_ranks {
        assert_eq!(of_blocks("writer"), read["writers"], "{place}");
    } else {
        // In BP4 the library names the subfile instead.
        for (block, subfile) in blocks().zip(read["writers"].as_array().unwrap()) {
            let file = block["file"].as_str().unwrap();
            assert!(
                file.ends_with("md.0") || file.ends_with(&format!("data.{subfile}")),
                "{place}"
            );
            assert!(block["writer"].is_u64(), "{place}");
        }
    }
}

fn compare_bytes(file: &OpenFile, path: &str, read: &Json, place: &str) {
    let id = file.layout.arrays.iter().position(|array| array.path == path).unwrap();
    let blocks = file.layout.arrays[id].blocks().enumerate();
    let blocks = blocks.map(|(position, block)| {
        let reader = file.layout.reader().of_one_box(position);
        reader.read_box(id, &block.region).complete().unwrap().bytes
    });
    if read["min"].is_null() && read["values"][0].is_string() {
        let texts = blocks.map(|it| String::from_utf8(it).unwrap().replace('\0', ""));
        assert_eq!(Json::from_iter(texts), read["values"], "{place}");
    } else if let Some(expected) = read["crc32"].as_u64() {
        let mut crc = flate2::Crc::new();
        blocks.for_each(|bytes| crc.update(&bytes));
        assert_eq!(u64::from(crc.sum()), expected, "{place}");
    }
}

fn compare_stats(ours: &Json, read: &Json, place: &str) {
    let number = |object: &Json, key: &str| object[key].as_f64().unwrap_or(0.0);
    let is_single = |key| number(read, key) as f32 == number(ours, key) as f32;
    assert_eq!((&ours["count"], &ours["missing"]), (&read["count"], &0.into()), "{place}");
    assert!(is_single("min") && is_single("max"), "{place}: {ours} {read}");
    assert_eq!(number(ours, "nan"), number(read, "nan_count"), "{place}");
    assert_eq!(number(ours, "inf"), number(read, "inf_count"), "{place}");
    let error = (number(ours, "sum") - number(read, "sum")).abs();
    assert!(error <= 1e-12 * number(read, "abs_sum"), "{place}: {ours} {read}");
}

/// As `expected.json` has it: all numbers alike, a complex one as a pair, a list of one as its item.
fn plain(value: &Json) -> Json {
    match value {
        Json::Array(items) if items.len() == 1 => plain(&items[0]),
        Json::Array(items) => items.iter().map(plain).collect(),
        Json::Object(parts) => json!([plain(&parts["r"]), plain(&parts["i"])]),
        Json::Number(number) => (number.as_f64().unwrap() as f32).into(),
        other => other.clone(),
    }
}

#[test]
fn every_attribute_has_the_value_that_the_library_read() {
    let mut compared = 0;
    for_each_output(|name, path, expected, _| {
        let owners = by_path(dumpview!("ls", "--attributes", "--json", path).objects());
        let shown = entries(&expected["attributes"]).filter(|(name, _)| !name.contains("__"));
        for (attribute, steps) in shown.filter(|_| expected["caveat"].is_null()) {
            for (step, read) in entries(steps) {
                let whole = format!("/{step}/{}", attribute.trim_start_matches('/'));
                let (owner, own) = whole.rsplit_once('/').unwrap();
                let ours = owners.get(owner).map(|it| plain(&it["attributes"][own]));
                assert_eq!(ours, Some(plain(&read["value"])), "{name} {whole}");
                compared += 1;
            }
        }
    });
    assert!(compared > 1000, "{compared}");
}

#[test]
fn what_the_library_misreads_is_as_the_caveats_say() {
    let Some(folder) = corpus("adios2") else { return };
    python(
        "numpy",
        &[&folder],
        r#"
def at(name): return f"{arguments[0]}/{name}.bp"
for engine in ("bp4", "bp5"):
    special = at(f"{engine}/special")
    same(extract(special, "overlap", "--block", 0), np.array([1.0, 2, 3, 4]))
    same(extract(special, "overlap"), np.array([1.0, 2, 30, 40, 50, 60]))
    same(extract(special, "outside", "--block", 0), np.array([1.0, 2]))
    same(extract(at(f"{engine}/idle-rank"), "/1/step"), np.array(1))
    # Python sees the axes of Fortran reversed.
    i, j, k = np.meshgrid(range(1, 6), range(1, 4), range(1, 3), indexing="ij")
    same(extract(at(f"{engine}/fortran"), "/1/a"), (i + 10 * j + 100 * k + 1000).T)
    same(extract(at(f"{engine}/types"), "/0/c64"), ((np.arange(24) - 10) / 4 + 0.5j * np.arange(24)).reshape(8, 3))
zeros = extract(at("public/adios2/compressed_bzip2_271"), "*")
assert zeros.size == 20000 and not zeros.any()
particles = extract(at("bp5/struct"), "particles")
assert [(id, list(xyz)) for id, xyz in particles] == [(1, [1, 2, 3]), (2, [4, 5, 6]), (3, [7, 8, 9])]
"#,
    );
}
