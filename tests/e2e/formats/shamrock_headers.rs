//! Real dumps with an edited header: each broken rule is one finding at the edit.

use serde_json::{Value as Json, json};

use crate::support::{Checked, Scratch, range_of, read, sample};
use crate::writers::shamrock::Parts;

const SEDOV: &str = "sedov/sedov_0000002.sham";

/// Returns the deep check, and the text that the first alarm points at.
fn edited(name: &str, edit: impl FnOnce(&mut Parts)) -> (Checked, String) {
    let mut parts = Parts::of(&read(&sample(name)));
    edit(&mut parts);
    let (scratch, bytes) = (Scratch::new(), parts.bytes());
    let checked = Checked::deep(&scratch.write("dump.sham", &bytes));
    let range = checked.findings().first().map_or(0..0, range_of);
    (checked, String::from_utf8_lossy(&bytes[range]).into_owned())
}

#[track_caller]
fn assert_only(
    name: &str,
    verdict: &str,
    code: &str,
    pointed_at: &str,
    edit: impl FnOnce(&mut Parts),
) {
    let (checked, text) = edited(name, edit);
    assert_eq!(checked.is(verdict).alarms(), [format!("shamrock.{code}")], "{:#}", checked.0);
    assert!(text.contains(pointed_at), "{pointed_at:?} is not in {text:?}");
}

#[track_caller]
fn assert_error(code: &str, pointed_at: &str, edit: impl FnOnce(&mut Parts)) {
    assert_only(SEDOV, "damaged", code, pointed_at, edit);
}

fn list(json: &mut Json) -> &mut Vec<Json> {
    json.as_array_mut().unwrap()
}

fn node(parts: &mut Parts, id: u64) -> &mut Json {
    &mut list(&mut parts.patches["patchtree"]["tree"])
        .iter_mut()
        .find(|node| node[0] == id)
        .unwrap()[1]
}

#[test]
fn required_keys_and_types() {
    assert_error("header_json", "patchlist", |parts| {
        drop(parts.patches.as_object_mut().unwrap().remove("sim_box"))
    });
    assert_error("header_json", "\"many\"", |parts| {
        parts.patches["crit_patch_split"] = "many".into()
    });
    assert_error("header_json", "-7", |parts| node(parts, 3)["tree_node"]["level"] = json!(-7));
    assert_error("layout", "f64_5", |parts| {
        parts.patches["patchdata_layout"][2]["type"] = "f64_5".into()
    });
    assert_error("layout", "\"nvar\": 0", |parts| {
        parts.patches["patchdata_layout"][2]["nvar"] = 0.into()
    });
    assert_error("layout", "divv", |parts| {
        parts.patches["patchdata_layout"][9]["field_name"] = "divv".into()
    });
    assert_error("box", "box_max", |parts| parts.patches["sim_box"]["box_max"][1] = json!(-5.0));
    assert_only("amr_sod.sham", "damaged", "box", "65", |parts| {
        parts.patches["sim_box"]["box_max"][0] = 65.into()
    });
}

#[test]
fn the_offset_table_against_the_list_and_the_payloads() {
    assert_error("offset_table", "pids", |parts| drop(list(&mut parts.table["pids"]).pop()));
    assert_error("offset_table", "4", |parts| parts.table["pids"][5] = 4.into());
    assert_error("offset_table", "999999999", |parts| {
        parts.table["offsets"][3] = 999_999_999.into()
    });
    assert_error("offset_table", "8", |parts| parts.table["offsets"][3] = 8.into());
    for entry in [3, 7] {
        assert_error("offset_table", "17704", |parts| {
            parts.table["bytecounts"][entry] = 17_704.into()
        });
    }
    assert_error("patch_list", "pids", |parts| {
        ["pids", "offsets", "bytecounts"]
            .into_iter()
            .for_each(|column| drop(list(&mut parts.table[column]).remove(3)));
    });
    assert_error("patch_list", "id_patch", |parts| {
        drop(list(&mut parts.patches["patchlist"]["global"]).remove(3))
    });
    assert_error("next_id", "5", |parts| parts.patches["patchlist"]["_next_patch_id"] = 5.into());
}

#[test]
fn exchanged_ids_show_in_the_positions_and_point_to_the_table() {
    let (checked, _) = edited(SEDOV, |parts| list(&mut parts.table["pids"]).swap(1, 2));
    let order = range_of(checked.is("suspect").finding("shamrock.table_order"));
    checked.finding_over("shamrock.outside_patch", order);

    let (checked, _) =
        edited(SEDOV, |parts| parts.patches["patchlist"]["global"][0]["node_owner_id"] = 99.into());
    checked.is("ok").finding("shamrock.table_order");
}

#[test]
fn the_tree() {
    assert_error("leaf_mismatch", "linked_patchid", |parts| {
        let [a, b] = [2, 3].map(|id| node(parts, id)["linked_patchid"].clone());
        (node(parts, 2)["linked_patchid"], node(parts, 3)["linked_patchid"]) = (b, a);
    });
    assert_error("patch_tree", "777", |parts| {
        node(parts, 0)["tree_node"]["childs_nid"][2] = 777.into()
    });
    assert_error("patch_tree", "childs_nid", |parts| {
        node(parts, 0)["tree_node"]["childs_nid"][2] = 0.into()
    });
    assert_error("patch_tree", "childs_nid", |parts| {
        list(&mut node(parts, 0)["tree_node"]["childs_nid"]).swap(0, 1)
    });
    assert_error("patch_tree", "[", |parts| {
        drop(list(&mut parts.patches["patchtree"]["leaf_key"]).pop())
    });
    assert_error("next_id", "3", |parts| parts.patches["patchtree"]["next_id"] = 3.into());
    assert_only(SEDOV, "suspect", "tree_bookkeeping", "\"level\": 5", |parts| {
        node(parts, 2)["tree_node"]["level"] = 5.into()
    });

    let (checked, _) =
        edited(SEDOV, |parts| parts.patches["sim_box"]["patchcoormax"][0] = 4_194_303.into());
    assert!(
        checked.finding("shamrock.patch_tree")["message"].as_str().unwrap().contains("do not tile")
    );
    let (checked, _) = edited(SEDOV, |parts| {
        (1..=8).for_each(|id| node(parts, id)["tree_node"]["parent_nid"] = u64::MAX.into())
    });
    checked.is("ok").finding("shamrock.tree_bookkeeping");
}

#[test]
fn the_clock_the_sinks_and_the_mass() {
    fn edges(parts: &mut Parts) -> &mut Json {
        &mut parts.patches["synchronized_data"]["edges"]
    }
    assert_error("time", "null", |parts| edges(parts)["dt"]["data"] = Json::Null);
    assert_error("time", "edges", |parts| {
        drop(edges(parts).as_object_mut().unwrap().remove("time"))
    });
    assert_only(SEDOV, "suspect", "time", "-1.5", |parts| {
        edges(parts)["time"]["data"] = json!(-1.5)
    });
    assert_error("sinks", "sink_mass", |parts| edges(parts)["sink_mass"]["data"] = json!([1.0]));
    assert_only("sph_disc_sinks.sham", "damaged", "sinks", "null", |parts| {
        edges(parts)["sink_pos"]["data"][1][0] = Json::Null
    });
    assert_only(SEDOV, "suspect", "unknown_edge", "Matrix", |parts| {
        edges(parts)["dt"]["type"] = "Matrix".into()
    });
    assert_error("particle_mass", "0.0", |parts| {
        parts.user["solver_config"]["gpart_mass"] = json!(0.0)
    });
    assert_only(SEDOV, "suspect", "stale_load", "12345", |parts| {
        parts.patches["patchlist"]["global"][1]["load_value"] = 12_345.into()
    });
}
