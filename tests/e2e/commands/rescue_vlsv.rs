//! Rescuing VLSV files: the header, part of the footer, all of it, and data that is gone.

use std::collections::BTreeMap;
use std::path::Path;

use crate::dumpview;
use crate::support::rescue::Rescued;
use crate::support::vlsv::{BLOCK_IDS, PROTONS, Specimen};
use crate::support::{Scratch, corpus, range_of, read, sample};

const NAME: &str = "recover.2.vlsv";

/// The file up to its footer, as its writer leaves it if killed there.
fn never_closed(bytes: &[u8]) -> Vec<u8> {
    let footer = u64::from_le_bytes(bytes[8..16].try_into().unwrap()) as usize;
    [&[0; 16], &bytes[16..footer]].concat()
}

/// The bytes of each array by its line in the footer, read without dumpview's code.
fn arrays(bytes: &[u8]) -> BTreeMap<String, &[u8]> {
    let footer = std::str::from_utf8(&bytes[never_closed(bytes).len()..]).unwrap();
    let lines = footer.strip_prefix("<VLSV>\n").unwrap().strip_suffix("</VLSV>\n").unwrap().lines();
    let array = |line: &str| {
        let (start, rest) = line.split_once("\">").unwrap();
        let value = |key: &str| {
            Some(start.split_once(&format!(" {key}=\""))?.1.split('"').next()?.to_owned())
        };
        let length: usize = ["arraysize", "vectorsize", "datasize"]
            .map(|key| value(key).unwrap().parse::<usize>().unwrap())
            .iter()
            .product();
        let offset: usize = rest.split('<').next().unwrap().parse().unwrap();
        let tag = start.trim_start_matches([' ', '<']).split(' ').next().map(String::from);
        let parts = [tag, value("mesh"), value("name")].into_iter().flatten();
        (parts.map(|part| format!("/{part}")).collect(), &bytes[offset..offset + length])
    };
    lines.map(array).collect()
}

/// The arrays of the original that the result lacks. All others must be as they were.
#[track_caller]
fn missing(rescued: &Rescued, original: &[u8]) -> Vec<String> {
    let (result, mut old) = (read(&rescued.output), arrays(original));
    for (path, bytes) in arrays(&result) {
        assert!(old.remove(&path) == Some(bytes), "{path} is altered");
    }
    old.into_keys().collect()
}

#[test]
fn a_wrong_header_or_offset_is_restored_byte_for_byte() {
    let whole = Specimen::restart();
    let edits: [fn(&mut Specimen); 7] = [
        |file| file.bytes[8..16].fill(0),
        |file| file.bytes[8] ^= 100,
        |file| file.bytes[..16].fill(0xee),
        |file| file.bytes[0] = 1,
        |file| file.bytes.extend(b"junk"),
        |file| file.bytes.truncate(file.bytes.len() - 5),
        |file| _ = file.edit(BLOCK_IDS, ">10136<", ">10140<"),
    ];
    for edit in edits {
        let mut damaged = whole.clone();
        edit(&mut damaged);
        let rescued = Rescued::of(NAME, &damaged.bytes, None, 0);
        rescued.is(&whole.bytes);
        assert_eq!(rescued.account["fit_for"], "restart");
    }
}

#[test]
fn a_lost_footer_is_restored_byte_for_byte_after_a_sibling_with_other_block_counts() {
    let (whole, sibling) = (Specimen::restart(), sample("recover.0.vlsv"));
    let (footer, line) = (whole.footer(), whole.line("/VARIABLE/SpatialGrid/vg_drift"));
    let mut zeroed = whole.bytes.clone();
    zeroed[footer.clone()].fill(0);
    let mut damaged = vec![never_closed(&whole.bytes), [&[0; 16], &zeroed[16..]].concat(), zeroed];
    for cut in [footer.start, footer.start + 3, footer.start + 40, line.start, line.start + 20] {
        damaged.push(whole.bytes[..cut].into());
        damaged.push([&[0; 16], &whole.bytes[16..cut]].concat());
    }
    damaged.push([&whole.bytes[..line.start], &whole.bytes[line.end..]].concat());
    for bytes in damaged {
        let rescued = Rescued::of(NAME, &bytes, Some(&sibling), 0);
        rescued.is(&whole.bytes);
        assert!(rescued.account["inferred"][0].as_str().unwrap().contains("recover.0.vlsv"));
    }
}

#[test]
fn what_precedes_a_cut_or_escapes_a_hole_is_kept_for_analysis() {
    let (whole, sibling) = (Specimen::restart(), sample("recover.0.vlsv"));
    let unfinished = never_closed(&whole.bytes);
    for bytes in [&unfinished[..50_000], &whole.bytes[..50_000]] {
        let cut = Rescued::of(NAME, bytes, Some(&sibling), 1);
        assert_eq!(missing(&cut, &whole.bytes), [PROTONS]);
        assert_eq!(cut.losses(), [format!("{PROTONS}, which is cut short")]);
    }
    let early = Rescued::of(NAME, &unfinished[..9000], Some(&sibling), 1);
    assert_eq!((missing(&early, &whole.bytes).len(), early.losses().len()), (9, 9));

    // A rank that never wrote its share leaves a file of the right length.
    let mut holed = whole.clone();
    holed.zero(20_000..whole.range(PROTONS).end);
    for (bytes, like) in [(never_closed(&holed.bytes), Some(&*sibling)), (holed.bytes, None)] {
        let rescued = Rescued::of(NAME, &bytes, like, 1);
        assert_eq!(
            (missing(&rescued, &whole.bytes), rescued.losses().len()),
            (vec![PROTONS.into()], 1)
        );
    }

    let line = whole.line("/VARIABLE/fsgrid/fg_PERB");
    let listed = Rescued::of(NAME, &whole.bytes[..line.start + 9], None, 1);
    assert_eq!(
        missing(&listed, &whole.bytes),
        ["/VARIABLE/fsgrid/fg_PERB", "/VERSION/version_information"]
    );
    assert!(listed.losses()[0].contains("--like SIBLING"));
}

#[test]
fn the_last_variable_of_an_unfinished_bulk_file_is_lost_if_a_rank_never_wrote_its_share() {
    let (mut bulk, sibling) = (Specimen::bulk(), sample("bulk.0000000.vlsv"));
    let listed = dumpview!("ls", "--json", "--blocks", sibling).objects();
    let last = listed.iter().max_by_key(|array| array["offset"].as_u64()).unwrap();
    Rescued::of("dead.vlsv", &never_closed(&bulk.bytes), Some(&sibling), 0).is(&bulk.bytes);
    bulk.zero(range_of(&last["block_list"][1]));
    let rescued = Rescued::of("dead.vlsv", &never_closed(&bulk.bytes), Some(&sibling), 1);
    assert_eq!(missing(&rescued, &bulk.bytes), [last["path"].as_str().unwrap()]);
    assert!(rescued.losses()[0].ends_with("unwritten for some ranks"));
}

#[test]
fn an_array_whose_line_is_gone_is_a_loss() {
    let (bulk, path) = (Specimen::bulk(), "/VARIABLE/SpatialGrid/vg_rhom");
    let bytes = [&bulk.bytes[..bulk.line(path).start], &bulk.bytes[bulk.line(path).end..]].concat();
    let rescued = Rescued::of("bulk.vlsv", &bytes, None, 1);
    assert_eq!((missing(&rescued, &bulk.bytes), rescued.losses().len()), (vec![path.into()], 1));
}

#[test]
fn a_footer_written_over_the_start_costs_only_the_arrays_under_it() {
    let whole = Specimen::restart();
    let (footer, mut bytes) = (&whole.bytes[whole.footer()], never_closed(&whole.bytes));
    bytes[..footer.len()].copy_from_slice(footer);
    let rescued = Rescued::of(NAME, &bytes, None, 1);
    let lost = missing(&rescued, &whole.bytes);
    assert_eq!(lost.len(), rescued.losses().len());
    assert!(lost.iter().all(|path| whole.range(path).start < footer.len()), "{lost:?}");
}

#[test]
fn bytes_added_to_the_data_are_a_doubt_even_after_a_sibling() {
    let (whole, sibling) = (Specimen::restart(), sample("recover.0.vlsv"));
    let at = whole.range(PROTONS).end - 2000;
    let longer = [&whole.bytes[..at], &whole.bytes[at - 8..]].concat();
    for like in [Some(&*sibling), None] {
        let doubt = &Rescued::of(NAME, &longer, like, 1).account["doubts"][0];
        assert!(doubt.as_str().unwrap().contains("8 B added"), "{doubt}");
    }
}

#[test]
fn an_array_of_zeros_does_not_take_a_number_that_begins_with_zero_bytes_along() {
    let (whole, cell_ids) = (Specimen::restart(), "/VARIABLE/SpatialGrid/CellID");
    let mut holed = whole.clone();
    holed.zero(whole.range(cell_ids));
    assert_eq!(missing(&Rescued::of(NAME, &holed.bytes, None, 1), &whole.bytes), [cell_ids]);
}

#[test]
fn a_file_of_which_nothing_can_be_kept_is_refused_with_the_cause() {
    let Some(path) = corpus("vlsv/written/attrs-long.vlsv") else { return };
    dumpview!("rescue", path, "--dry-run").exits(1).tells("libvlsv has room for 1,023");
}

#[test]
fn a_sibling_that_does_not_fit_is_refused() {
    let (scratch, whole) = (Scratch::new(), Specimen::restart());
    let input = scratch.write("dead.vlsv", never_closed(&whole.bytes));
    let refused = |input: &Path, sibling: &Path, cause: &str| {
        let run = dumpview!("rescue", input, "--like", sibling, "-o", scratch.path("new.vlsv"));
        run.exits(2).tells("does not serve as a sibling").tells(cause);
        assert!(!scratch.path("new.vlsv").exists());
    };
    refused(&input, &sample("bulk.0000000.vlsv"), "/MESH_BBOX/SpatialGrid is not at");
    refused(&input, &sample("sph_dust.sham"), "it is Shamrock, not VLSV");
    refused(&input, &scratch.write("dead too.vlsv", read(&input)), "itself damaged");
    let mut other_settings = Specimen::of(&sample("recover.0.vlsv"));
    other_settings.set("/CONFIG/config_file", 900, b'#'.into());
    refused(&input, &other_settings.save(&scratch), "/CONFIG/config_file is not at");
    let longer = scratch.write("longer.vlsv", [read(&input), vec![1; 256]].concat());
    refused(&longer, &sample("recover.0.vlsv"), "the arrays end at byte 98,536");
    dumpview!("rescue", input, "--dry-run").exits(1).tells("--like SIBLING");
}

#[test]
fn real_series_are_restored_after_their_siblings() {
    let Some(root) = corpus("vlsv") else { return };
    let (first, second) = (
        "written/restart.0000100.2026-01-01_00-00-00",
        "written/restart.0000200.2026-01-01_01-00-00",
    );
    let path = |name: &str| root.join(format!("{name}.vlsv"));
    for (name, sibling) in [
        ("simulated/sparse/recover.2", "simulated/sparse/recover.0"),
        ("simulated/two-populations/bulk.0000002", "simulated/two-populations/bulk.0000000"),
        ("public/series-2013/grid.0000003", "public/series-2013/grid.0000000"),
        (second, first),
    ] {
        let bytes = read(&path(name));
        Rescued::of("dead.vlsv", &never_closed(&bytes), Some(&path(sibling)), 0).is(&bytes);
    }
    let killed = Rescued::of(
        "dead.vlsv",
        &read(&path("written/killed-before-close")),
        Some(&path(first)),
        1,
    );
    assert_eq!(missing(&killed, &read(&path(second))), ["/BLOCKVARIABLE/SpatialGrid/helium"]);
    assert_eq!(killed.losses().len(), 1);
}
