//! openPMD: what is shown of a series, and which departures from the standard are damage.

use std::ops::Range;

use dumpview_formats::hdf5::Hdf5;
use serde_json::json;

use crate::dumpview;
use crate::support::hdf5::{Specimen, assert_says, child, only};
use crate::support::{Checked, Scratch, corpus, files_below, sample};

const ELECTRONS: &str = "/data/5/particles/electrons";

fn series() -> Specimen {
    Specimen::sample("unpadded_5.h5")
}

/// The bytes of one 8-byte value of a dataset of the electrons.
fn value_at(specimen: &Specimen, dataset: &str, row: usize) -> Range<usize> {
    let start = specimen.data(&format!("{ELECTRONS}/{dataset}")).start + 8 * row;
    start..start + 8
}

/// Makes a contiguous dataset of 8-byte values shorter, as a writer would have stored it.
fn shorten(specimen: &mut Specimen, path: &str, last_axis: u64, values: u64) {
    specimen.set(specimen.message_field(path, "dataspace message", "dimension size"), last_axis);
    let size = specimen
        .healthy
        .layout
        .arrays
        .iter()
        .find(|array| array.path == path)
        .unwrap()
        .element
        .size();
    specimen.set(specimen.message_field(path, "data layout message", "size"), size * values);
}

#[test]
fn info_shows_meshes_species_and_units() {
    dumpview!("info", sample("hdf5/unpadded_5.h5"))
        .exits(0)
        .prints("1.1.0, fileBased")
        .prints("openPMD-api 0.17.1")
        .prints("E: x, y, z = 2.5; 8 x 6 x 4; cartesian (z, y, x); unit 1e9 V/m")
        .prints("electrons: 100 particles in 4 patches");
    let identity = series().healthy.layout.summary.identity;
    assert_eq!((identity.time, identity.step), (Some(2.5), Some(5)));
}

#[test]
fn patches_are_in_the_tree_and_are_the_blocks_of_particle_records() {
    let specimen = series();
    let layout = &specimen.healthy.layout;
    let names = ["openPMD", "iteration 5", "particles", "electrons"];
    let electrons = names.iter().fold(layout.root().clone(), |node, name| child(&node, name));
    assert_eq!(child(&electrons, "charge").value, Some((-1.0).into()));
    assert_eq!(
        child(&electrons, "particlePatches").table.unwrap().row(1).unwrap().0[3],
        "[1e-6, 2e-6)".into()
    );

    let table = Hdf5::openpmd(layout).unwrap().iterations[0].species[0].patches.as_ref().unwrap();
    let rows: Vec<_> =
        table.read(&layout.reader()).unwrap().into_iter().map(|patch| patch.rows).collect();
    assert_eq!(rows, [0..10, 10..50, 50..50, 50..100]);
    let offset = value_at(&specimen, "id", 12).start.to_string();
    dumpview!("explain", specimen.write(), offset).prints("particle 2 of patch 1");
}

#[test]
fn conforming_files_earn_no_complaint_and_the_others_only_notes() {
    let Some(root) = corpus("hdf5") else { return };
    let scratch = Scratch::new();
    let folders = [
        "written/openpmd",
        "public/openpmd-examples",
        "public/openpmd-beamphysics",
        "public/picongpu",
    ];
    let files = folders
        .iter()
        .flat_map(|folder| [".h5", ".gz"].map(|ending| files_below(&root.join(folder), ending)));
    for path in files.flatten() {
        let checked = Checked::deep(&scratch.unpacked(&path));
        assert!(
            checked.alarms().iter().all(|code| !code.starts_with("openpmd.")),
            "{:#}",
            checked.0
        );
        let complaints =
            checked.findings().iter().filter(|finding| finding["code"] == "openpmd.nonconforming");
        // The official validator counts five errors in the first, in four kinds of attribute.
        let expected = match path.file_name().unwrap().to_str().unwrap() {
            "pic_550.h5.gz" => 4,
            "variable_based.h5" => 1,
            _ => 0,
        };
        assert_eq!(complaints.count(), expected, "{:#}", checked.0);
    }
}

#[test]
fn nonconforming_metadata_is_a_note() {
    type Case<'a> = (&'a str, &'a str, &'a [u8], &'a [u8], &'a str);
    let cases: [Case; 6] = [
        ("/data/5/meshes/E", "geometry", b"cartesian", b"hexagonal", "`geometry` is \\\"hexagonal"),
        ("/data/5/meshes/B_rz", "geometryParameters", b"m=2", b"m=7", "number of modes"),
        (
            "/data/5/meshes/E/x",
            "unitSI",
            b"unitSI",
            b"unitXX",
            "/data/5/meshes/E/x: `unitSI` is missing",
        ),
        (
            "/data/5/meshes/rho",
            "unitDimension",
            &7u64.to_le_bytes(),
            &[3],
            "does not have 7 entries",
        ),
        ("/data/5/meshes/E", "gridSpacing", &3u64.to_le_bytes(), &[2], "has 2 entries for 3 axes"),
        ("/", "meshesPath", b"meshes/", b"fields/", "the group fields/ is missing"),
    ];
    for (path, attribute, old, new, words) in cases {
        let mut specimen = series();
        specimen.replace(specimen.attribute(path, attribute), old, new);
        assert_says(specimen.deep().is("ok").finding("openpmd.nonconforming"), words);
    }
    let scratch = Scratch::new();
    let renamed = Checked::quick(&scratch.write("unpadded_7.h5", series().bytes));
    assert_says(
        renamed.is("ok").finding("openpmd.nonconforming"),
        "means iteration 7, but it holds iteration 5",
    );
}

#[test]
fn an_unknown_major_version_is_unchecked() {
    let mut specimen = series();
    specimen.replace(specimen.attribute("/", "openPMD"), b"1.1.0", b"3.0.0");
    assert_says(&specimen.quick().is("inconclusive").0["unchecked"], "openPMD 3.0.0");
}

#[test]
fn components_of_unequal_length_are_an_error() {
    let (mut specimen, path) = (series(), format!("{ELECTRONS}/position/y"));
    shorten(&mut specimen, &path, 7, 7);
    let checked = specimen.deep();
    let finding = only(checked.is("damaged"), "openpmd.unequal_length");
    assert_says(finding, &format!("have 100 particles, but {path} has 7"));
    assert_eq!(finding["arrays"], json!([path]));
}

#[test]
fn mesh_components_may_differ_by_staggering_only() {
    for (last_axis, verdict) in [(3, "ok"), (2, "damaged")] {
        let mut specimen = series();
        shorten(&mut specimen, "/data/5/meshes/E/y", last_axis, 8 * 6 * last_axis);
        specimen.quick().is(verdict);
    }
}

#[test]
fn patches_that_do_not_add_up_are_an_error() {
    let cases = [
        ("numParticles", 955, "adds up to 1,005 particles in 4 patches, but the records have 100"),
        ("numParticlesOffset", 45, "patch 3 begins at row 45, but those before it end at row 50"),
    ];
    for (record, value, words) in cases {
        let mut specimen = series();
        let entry = value_at(&specimen, &format!("particlePatches/{record}"), 3);
        specimen.set(entry.clone(), value);
        let checked = specimen.deep();
        assert_says(only(checked.is("damaged"), "openpmd.patches"), words);
        checked.finding_over("openpmd.patches", entry);
    }
    let mut specimen = series();
    shorten(&mut specimen, &format!("{ELECTRONS}/particlePatches/extent/z"), 3, 3);
    assert_says(only(&specimen.quick(), "openpmd.patches"), "extent/z has 3 entries");
}

#[test]
fn a_record_that_was_never_stored_is_a_warning() {
    let mut specimen = series();
    specimen.set(
        specimen.message_field(&format!("{ELECTRONS}/id"), "data layout message", "address"),
        u64::MAX,
    );
    assert_says(only(&specimen.deep(), "openpmd.unstored_particles"), "100 of 100 values");
}

#[test]
fn a_position_without_one_of_its_components_is_a_warning() {
    let mut specimen = series();
    specimen.replace(
        specimen.attribute(&format!("{ELECTRONS}/positionOffset/z"), "value"),
        b"value",
        b"other",
    );
    assert_says(only(&specimen.quick(), "openpmd.missing_component"), "(x, y) in positionOffset");
}

#[test]
fn a_deep_check_finds_repeated_ids_and_particles_outside_their_patch() {
    let mut specimen = series();
    let (first, repeat) = (value_at(&specimen, "id", 3), value_at(&specimen, "id", 60));
    specimen.bytes.copy_within(first, repeat.start);
    let position = value_at(&specimen, "position/x", 20);
    specimen.set(position.clone(), 2.5f64.to_bits());
    specimen.quick().is("ok");
    let checked = specimen.deep();
    assert_says(
        checked.is("suspect").finding_over("openpmd.repeated_id", repeat),
        "particle 10 of patch 3",
    );
    assert_says(
        checked.finding_over("openpmd.outside_patch", position),
        "2.5 at [20], particle 10 of patch 1",
    );
}

#[test]
fn a_repeated_negative_id_keeps_its_sign() {
    let mut specimen = series();
    let bits =
        specimen.message_field(&format!("{ELECTRONS}/id"), "datatype message", "class bit field");
    specimen.bytes[bits.start] |= 8;
    for row in [3, 60] {
        specimen.set(value_at(&specimen, "id", row), -1i64 as u64);
    }
    assert_says(specimen.deep().finding("openpmd.repeated_id"), "the first is -1 at [60]");
}
