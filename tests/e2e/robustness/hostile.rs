//! Small files that claim too much, nest too deep or never end, under 2 GiB and 5 s.

use std::path::Path;

use crate::support::adios2::{Output, SAMPLE_OUTPUTS};
use crate::support::hdf5::{Specimen, bytes_of, child};
use crate::support::limits::{answers, capped};
use crate::support::python::written_by_h5py;
use crate::support::{Checked, Scratch, files_below, read, sample};
use crate::writers::shamrock::{Parts, SphDump};
use crate::writers::vlsv::Writer;

const HUGE: u64 = 1 << 63;

#[track_caller]
fn verdict(file: &Path) -> Checked {
    Checked::of(&answers(file))
}

fn replaced(bytes: &[u8], old: &str, new: &str) -> Vec<u8> {
    let at = bytes.windows(old.len()).rposition(|found| found == old.as_bytes()).unwrap();
    [&bytes[..at], new.as_bytes(), &bytes[at + old.len()..]].concat()
}

#[test]
fn an_adios2_output_that_claims_2_to_the_40() {
    // The count and the shape of `particles/id` in its first step.
    for (name, claimed) in itertools::iproduct!(SAMPLE_OUTPUTS, [1 << 40, HUGE]) {
        let output = Output::copy_of(&sample(name));
        output.change("md.0", |bytes| {
            let starts =
                (0..bytes.len() - 24).filter(|&at| bytes[at..at + 8] == 10u64.to_le_bytes());
            for at in Vec::from_iter(starts) {
                bytes[at..at + 8].copy_from_slice(&claimed.to_le_bytes());
            }
        });
        verdict(&output.path).is("damaged");
    }
}

#[test]
fn a_shamrock_dump_that_claims_2_to_the_63() {
    let (scratch, healthy) = (Scratch::new(), read(&sample("sph_4ranks.sham")));
    for at in [0, Parts::of(&healthy).payload(0).start, Parts::of(&healthy).payload(0).start + 8] {
        let mut bytes = healthy.clone();
        bytes[at..at + 8].copy_from_slice(&HUGE.to_le_bytes());
        verdict(&scratch.write("word.sham", bytes)).is("damaged");
    }
    let edits: [fn(&mut Parts); 3] = [
        |parts| parts.table["bytecounts"][0] = HUGE.into(),
        |parts| parts.table["offsets"][1] = HUGE.into(),
        |parts| parts.patches["patchdata_layout"][0]["nvar"] = u32::MAX.into(),
    ];
    for edit in edits {
        let mut parts = Parts::of(&healthy);
        edit(&mut parts);
        verdict(&scratch.write("header.sham", parts.bytes())).is("damaged");
    }
}

#[test]
fn json_nested_without_end() {
    let (scratch, healthy) = (Scratch::new(), read(&sample("sph_4ranks.sham")));
    let length = |at: usize| u64::from_le_bytes(*healthy[at..].first_chunk().unwrap()) as usize;
    let nest = |open: &str, close: &str| open.repeat(30_000) + "0" + &close.repeat(30_000);
    for (at, nested) in
        itertools::iproduct!([0, 8 + length(0)], [nest("[", "]"), nest("{\"a\":", "}")])
    {
        let member = format!("\"nested\":{nested},");
        let longer = ((length(at) + member.len()) as u64).to_le_bytes();
        let bytes = [&healthy[..at], &longer, b"{", member.as_bytes(), &healthy[at + 9..]].concat();
        let file = scratch.write("nested.sham", bytes);
        answers(&file);
        capped("explain", &file, &[&(at + 20_000).to_string()]).exits(0).prints("nested");
    }
}

#[test]
fn a_vlsv_footer_that_claims_2_to_the_63_or_nests_without_end() {
    let (scratch, healthy) = (Scratch::new(), read(&sample("recover.0.vlsv")));
    let laughs = (1..30).map(|n| format!("<!ENTITY e{n} \"&e{0};&e{0};&e{0};\">", n - 1));
    let edits = [
        ("arraysize=\"", format!("arraysize=\"{HUGE}\" was=\"")),
        ("vectorsize=\"", format!("vectorsize=\"{HUGE}\" was=\"")),
        ("datasize=\"", format!("datasize=\"{HUGE}\" was=\"")),
        ("</VLSV>", "<A>".repeat(100_000) + &"</A>".repeat(100_000) + "</VLSV>"),
        ("<VLSV>", format!("<!DOCTYPE VLSV [{}]><VLSV>&e29;", laughs.collect::<String>())),
    ];
    for (old, new) in edits {
        let checked = verdict(&scratch.write("a.vlsv", replaced(&healthy, old, &new)));
        assert_ne!(checked.0["verdict"], "ok", "{new:.40}");
    }
    let mut bytes = healthy;
    bytes[8..16].copy_from_slice(&HUGE.to_le_bytes());
    verdict(&scratch.write("a.vlsv", bytes)).is("damaged");
}

#[test]
fn an_array_at_the_last_possible_offset_is_not_taken_for_an_empty_one() {
    let (scratch, healthy) = (Scratch::new(), read(&sample("bulk.0000000.vlsv")));
    let shape = format!(r#"arraysize="9" vectorsize="{HUGE}" datatype="uint" datasize="8""#);
    let element =
        format!(r#"<VARIABLE mesh="SpatialGrid" name="far" {shape}>{}</VARIABLE>"#, u64::MAX);
    let file = scratch.write("a.vlsv", replaced(&healthy, "</VLSV>", &(element + "\n</VLSV>")));
    let checked = verdict(&file);
    assert_eq!(checked.is("damaged").findings()[0]["arrays"][0], "/VARIABLE/SpatialGrid/far");
}

#[test]
fn lost_elements_cost_little_however_large() {
    let (scratch, healthy) = (Scratch::new(), read(&sample("bulk.0000000.vlsv")));
    let element =
        r#"<A arraysize="4" vectorsize="1" datatype="unknown" datasize="60000000">16</A>"#;
    let bytes = replaced(&healthy, "</VLSV>", &format!("{element}\n</VLSV>"));
    let run = capped("extract", &scratch.write("a.vlsv", bytes), &["/A", "-o", "-"]);
    assert_eq!(run.exits(1).stdout, "<missing>\n".repeat(4));
}

#[test]
fn hdf5_shapes_of_2_to_the_63() {
    let script = r#"
for name, options in dict(plain={}, chunked=dict(chunks=(7,), maxshape=(None,))).items():
    with h5py.File("a.h5", "w") as file:
        file.create_dataset("x", data=np.ones(12345), **options)
    healthy = open("a.h5", "rb").read()
    for claim in 2**40, 2**63, 2**64 - 2:
        words = [n.to_bytes(8, "little") for n in (12345, claim)]
        open(f"{name}-{claim}.h5", "wb").write(healthy.replace(*words, 1 if options else 2))
os.remove("a.h5")
"#;
    let Some(scratch) = written_by_h5py(script) else { return };
    for file in files_below(scratch.dir(), ".h5") {
        // Chunks need not be written, so any shape is legal with them.
        let is_plain = file.file_name().unwrap().to_string_lossy().starts_with("plain");
        assert_eq!(verdict(&file).0["verdict"] == "damaged", is_plain, "{}", file.display());
    }
}

#[test]
fn hdf5_groups_and_types_that_nest_deeply_or_in_circles() {
    let script = r#"
with h5py.File("deep.h5", "w") as file:
    group = file
    for _ in range(1500):
        group = group.create_group("g")
    group["x"] = [1.0]
with h5py.File("circles.h5", "w") as file:
    group = file
    for _ in range(70):  # 2^70 paths lead to the last group.
        group["b"] = group.create_group("a")
        group["root"], group["soft"] = file, h5py.SoftLink("soft")
        group = group["a"]
    group["x"] = [1.0]
with h5py.File("types.h5", "w") as file:
    datatype = h5py.h5t.IEEE_F64LE
    for _ in range(500):
        datatype = h5py.h5t.array_create(datatype, (1,))
    h5py.h5d.create(file.id, b"x", datatype, h5py.h5s.create_simple((1,)))
"#;
    let Some(scratch) = written_by_h5py(script) else { return };
    verdict(&scratch.path("deep.h5")).is("ok");
    assert_ne!(verdict(&scratch.path("circles.h5")).0["verdict"], "damaged");
    assert!(verdict(&scratch.path("types.h5")).is("inconclusive").0.to_string().contains("32"));
}

#[test]
fn hdf5_b_trees_that_lead_back_to_themselves() {
    let script = r#"
with h5py.File("a.h5", "w") as file:
    file.create_dataset("x", data=np.ones(60), chunks=(1,))
"#;
    let Some(scratch) = written_by_h5py(script) else { return };
    let healthy = Specimen::of(&scratch.path("a.h5"));
    let index = child(&healthy.object("/x"), "(structures)").children();
    let starts = index.iter().map(|node| bytes_of(&node).start);
    let node = starts.into_iter().find(|&at| healthy.bytes[at..].starts_with(b"TREE")).unwrap();
    let children = |node: usize| (0..60).map(move |n| node + 48 + 32 * n..node + 56 + 32 * n);

    let mut circle = Specimen::of(&scratch.path("a.h5"));
    circle.bytes[node + 5] = 255;
    children(node).for_each(|address| circle.set(address, node as u64));
    verdict(&circle.write()).is("damaged");

    // Every level is in order, but all children of a node are the same one: 60^255 leaves.
    let (mut tower, size) = (Specimen::of(&scratch.path("a.h5")), 2096);
    for level in 0..255 {
        let below = tower.bytes.len();
        tower.bytes.extend_from_within(node..node + size);
        tower.bytes[node + 5] = level + 1;
        children(node).for_each(|address| tower.set(address, below as u64));
    }
    tower.set(40..48, tower.bytes.len() as u64);
    assert_ne!(verdict(&tower.write()).0["verdict"], "ok");
}

/// `store` writes a file with one chunk of `size` bytes, stored as given.
const ONE_CHUNK: &str = r#"
import bz2, zlib
from struct import pack

def store(name, size, filter, parameters, stored):
    # libhdf5 would adjust or refuse the parameters of a filter that it knows.
    with h5py.File(name + ".h5", "w") as file:
        options = dict(compression=54321, compression_opts=parameters, allow_unknown_filter=True)
        x = file.create_dataset("x", (size,), "u1", chunks=(size,), **options)
        x.id.write_direct_chunk((0,), stored)
    bytes = open(name + ".h5", "rb").read().replace(pack("<HH", 54321, 0), pack("<HH", filter, 0), 1)
    open(name + ".h5", "wb").write(bytes)

def zstd_zeros(size):
    run = lambda is_last: (2**17 << 3 | 2 | is_last).to_bytes(3, "little") + b"\0"
    return b"\x28\xb5\x2f\xfd\x00\x38" + run(0) * (size // 2**17 - 1) + run(1)
"#;

#[test]
fn chunks_that_inflate_without_end() {
    let script = r#"
GiB = 2**30
lz4 = b"\x1f\0\1\0" + b"\xff" * 100_000 + b"\0\x50\0\0\0\0\0"
bombs = dict(
    deflate=(1, (9,), zlib.compress(bytes(2**25))),
    szip=(4, (169, 32, 8, 4096), pack("<I", 3 * GiB) + bytes(200_000)),
    nbit=(5, (8, 0, 3 * GiB, 1, 1, 0, 1, 0), bytes(1000)),
    scaleoffset=(6, (2, 0, 3 * GiB + 1, 0, 8, 0, 0, 0) + (0,) * 12, pack("<IB", 0, 8) + bytes(16)),
    bzip2=(307, (9,), bz2.compress(bytes(2**24))),
    lzf=(32000, (4, 261, 0), b"\0\0" + b"\xe0\xff\0" * 50_000),
    blosc=(32001, (2, 2, 1, 0), pack("<4B5I", 2, 1, 48, 1, 2 * GiB - 99, GiB, 24 + len(lz4), 20, len(lz4)) + lz4),
    lz4=(32004, (0,), pack(">QII", 2**63, GiB, len(lz4)) + lz4),
    bitshuffle=(32008, (0, 4, 1, 0, 2), pack(">QII", 2**63, GiB, len(lz4)) + lz4),
    zstd=(32015, (3,), zstd_zeros(4 * GiB)),
)
for name, bomb in bombs.items():
    store(name + "-small", 4096, *bomb)
    store(name + "-large", 3 * GiB, *bomb)
"#;
    let Some(scratch) = written_by_h5py(&[ONE_CHUNK, script].concat()) else { return };
    let small = files_below(scratch.dir(), "-small.h5");
    assert_eq!(small.len(), 10);
    for file in small {
        verdict(&file).is("damaged");
    }
    for file in files_below(scratch.dir(), "-large.h5") {
        assert_ne!(verdict(&file).0["verdict"], "ok", "{}", file.display());
    }
}

#[test]
fn a_chunk_that_fits_in_memory_only_once_is_no_crash() {
    let script = "store('flat', 1100 * 2**20, 32015, (3,), zstd_zeros(1100 * 2**20))";
    let Some(scratch) = written_by_h5py(&[ONE_CHUNK, script].concat()) else { return };
    let run = capped("extract", &scratch.path("flat.h5"), &["x", "--slice=-2:", "-o", "-"]);
    assert_eq!(run.exits(0).stdout, "0\n0\n");
}

#[track_caller]
fn assert_opens(file: &Path, array: &str) {
    assert!(file.metadata().unwrap().len() >= 999_000_000_000);
    capped("info", file, &[]).prints(" GiB");
    capped("ls", file, &[]).exits(0).prints(array);
    capped("explain", file, &["900000000000"]).exits(0);
    let last = capped("extract", file, &[array, "--slice=-1", "-o", "-"]);
    assert_eq!(last.exits(0).stdout, "0\n");
}

#[test]
fn a_terabyte_opens_in_each_format() {
    const TERABYTE: u64 = 1_000_000_000_000;
    let scratch = Scratch::new();
    SphDump { sparse: true, ..SphDump::of_size(TERABYTE) }.write(&scratch.path("a.sham"));
    assert_opens(&scratch.path("a.sham"), "hpart");

    let mut writer = Writer::create(&scratch.path("a.vlsv"), false);
    writer.hole::<f64>("VARIABLE", &[("name", "rho")], TERABYTE / 8);
    writer.close();
    assert_opens(&scratch.path("a.vlsv"), "rho");

    let script = r#"
with h5py.File("a.h5", "w") as file:
    file.create_dataset("rho", (10**12 // 8,), "f8", fill_time="never")[-1] = 0
"#;
    let Some(scratch) = written_by_h5py(script) else { return };
    assert_opens(&scratch.path("a.h5"), "rho");
}
