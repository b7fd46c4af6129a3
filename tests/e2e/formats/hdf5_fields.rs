//! What libhdf5 fails on is never `ok`: single changed bits in fields that no checksum covers.

use std::path::PathBuf;
use std::process::Command;

use dumpview_formats::Node;

use crate::dumpview;
use crate::support::hdf5::{Specimen, assert_says, bytes_of, child, only};
use crate::support::python::{has_modules, python, written_by_h5py};
use crate::support::{BINARY, Checked, Run, Scratch, corpus, in_repository};

const INVALID: &str = "hdf5.invalid_field";
const DOUBTFUL: &str = "hdf5.doubtful_field";
const PAST_END: &str = "hdf5.past_end";
const HEAP: &str = "hdf5.heap_reference";

/// `node` ends with a B-tree node, and `heap` with a global heap collection.
const FILES: &str = r#"
with h5py.File("node.h5", "w") as file:
    file.create_dataset("float", data=np.arange(1.0, 9), track_times=True)
    file["integer"] = np.int32(7)
    file["fixed"] = np.array([b"text"])
    h5py.h5t.STD_B16BE.copy().commit(file.id, b"bits")
    file["pair"] = np.ones(2, [("a", "<i4"), ("b", "<i4")])
    file["choice"] = np.zeros(1, h5py.enum_dtype({"@": 0, "other": 1}))
    file.create_dataset("rows", (1,), h5py.vlen_dtype("<f8"))
    file["empty"] = h5py.Empty("<f4")
    file.create_dataset("unwritten", (4,), "<f4")
    file.create_dataset("reference", (1,), h5py.ref_dtype)
    file.create_dataset("scaled", data=np.arange(1, 9), scaleoffset=0)
    file.create_group("group").attrs["number"] = np.int32(7)
    file.create_dataset("packed", data=np.arange(1.0, 13), chunks=(6,), maxshape=(None,), compression="gzip", shuffle=True)
with h5py.File("heap.h5", "w", meta_block_size=0) as file:
    file.create_dataset("words", data=["one", "two"], dtype=h5py.string_dtype())
with h5py.File("attribute.h5", "w") as file:
    file.attrs["word"] = "one"
with h5py.File("links.h5", "w") as file:
    file["outside"] = h5py.ExternalLink("other.h5", "/x")
    file.create_dataset("filled", (2,), h5py.string_dtype(), fillvalue="none")
"#;

/// A file, the names on the way to a field, a bit of that field, and the code that its change gets.
type Case = (&'static str, &'static str, usize, &'static str);

/// The first node that these names lead to, at any depth below one another.
fn find(node: &Node, names: &[&str]) -> Option<Node> {
    let Some((name, rest)) = names.split_first() else { return Some(node.clone()) };
    let children = node.children();
    let named = children.iter().filter(|child| child.name == *name).find_map(|it| find(&it, rest));
    named.or_else(|| children.iter().find_map(|child| find(&child, names)))
}

/// Asserts that libhdf5 fails on each change, and that dumpview has one finding for it.
fn assert_noticed(cases: &[Case]) {
    let Some(folder) = written_by_h5py(FILES) else { return };
    let mut changed: Vec<PathBuf> = vec![in_repository("tests/bench")];
    for &(file, way, bit, code) in cases {
        let mut specimen = Specimen::of(&folder.path(format!("{file}.h5")));
        let names: Vec<_> = way.split('>').collect();
        let field = find(specimen.healthy.layout.root(), &names).unwrap_or_else(|| panic!("{way}"));
        specimen.bytes[bytes_of(&field).start + bit / 8] ^= 1 << (bit % 8);
        let checked = specimen.deep();
        assert_eq!(checked.alarms(), [code], "{way}, bit {bit}: {:#}", checked.0);
        checked.is(if code == DOUBTFUL { "suspect" } else { "damaged" });
        changed.push(folder.write(format!("{file} {way} {bit}"), &specimen.bytes));
    }
    let script = "
sys.dont_write_bytecode = True
sys.path.append(arguments[0])
from bit_flips import failure_of_libhdf5
if h5py.version.hdf5_version_tuple >= (2, 0):
    read = [path for path in arguments[1:] if not failure_of_libhdf5(path)]
    assert not read, read
";
    python("h5py", &changed.iter().map(PathBuf::as_path).collect::<Vec<_>>(), script);
}

#[test]
fn fields_of_the_superblock() {
    assert_noticed(&[
        ("node", "superblock>free-space version", 0, INVALID),
        ("node", "superblock>root symbol table entry version", 3, INVALID),
        ("node", "superblock>shared header message version", 7, INVALID),
        ("node", "superblock>file consistency flags", 3, INVALID),
        ("node", "superblock>file consistency flags", 20, INVALID),
        ("node", "superblock>cache type", 1, INVALID),
        ("node", "superblock>group leaf node K", 9, PAST_END),
        ("node", "superblock>group internal node K", 12, PAST_END),
        ("node", "superblock>base address", 2, PAST_END),
        ("heap", "superblock>base address", 6, PAST_END),
    ]);
}

#[test]
fn fields_of_heaps_and_trees() {
    assert_noticed(&[
        ("node", "group>local heap>offset to head of free list", 20, INVALID),
        ("node", "group>local heap data>offset of next free block", 0, INVALID),
        ("node", "group>local heap data>offset of next free block", 40, INVALID),
        ("node", "group>local heap data>size of free block", 0, INVALID),
        ("node", "group>B-tree node>address of right sibling", 5, DOUBTFUL),
        ("node", "packed>B-tree node>address of right sibling", 60, DOUBTFUL),
        // The offset of the key after two chunks.
        ("node", "packed>B-tree node", 8 * (24 + 2 * 32 + 8), DOUBTFUL),
        ("heap", "global heap collection>collection size", 30, HEAP),
        // The size of the free space after two short objects, and after one.
        ("heap", "global heap collection", 8 * (16 + 2 * 24 + 8) + 20, HEAP),
        ("attribute", "global heap collection", 8 * (16 + 24 + 8) + 3, INVALID),
    ]);
}

#[test]
fn fields_of_headers_and_messages() {
    assert_noticed(&[
        ("node", "integer>dataspace message>flags", 5, INVALID),
        ("node", "integer>data layout message>flags", 6, DOUBTFUL),
        ("attribute", "continuation message>length", 2, DOUBTFUL),
        ("node", "packed>dataspace message>dimension size", 40, DOUBTFUL),
        ("node", "packed>deflate>client data", 4, INVALID),
        ("node", "packed>shuffle>client data", 3, INVALID),
        ("node", "packed>fill value message>type", 1, INVALID),
        ("node", "empty>data layout message>address", 20, DOUBTFUL),
        // The sixth parameter, which tells the sign.
        ("node", "scaled>scaleoffset>client data", 5 * 32 + 4, INVALID),
        ("links", "link info message>name index address", 9, DOUBTFUL),
        ("links", "link message>version and flags", 5, DOUBTFUL),
        ("links", "link message>link type", 4, DOUBTFUL),
        ("links", "group info message>type", 0, INVALID),
        ("links", "filled>fill value message>fill value", 3, DOUBTFUL),
        // The sign of the size of the value.
        ("node", "unwritten>fill value message>fill value defined", 39, DOUBTFUL),
    ]);
}

#[test]
fn fields_of_datatypes() {
    assert_noticed(&[
        ("node", "float>datatype message>exponent bias", 20, DOUBTFUL),
        ("node", "fixed>datatype message>class bit field", 6, DOUBTFUL),
        ("node", "fixed>datatype message>class bit field", 3, DOUBTFUL),
        // A bit field becomes opaque, with a tag of one byte.
        ("node", "bits>datatype message>class and version", 0, DOUBTFUL),
        ("node", "pair>member a>byte offset", 1, INVALID),
        ("node", "choice>datatype message>name", 6, DOUBTFUL),
        ("node", "choice>base type>class and version", 6, DOUBTFUL),
        ("node", "reference>datatype message>class bit field", 3, DOUBTFUL),
        ("heap", "words>datatype message>class bit field", 10, DOUBTFUL),
        // Sequences of 8 bytes an item have the size of complex numbers.
        ("node", "rows>datatype message>class and version", 1, DOUBTFUL),
        ("heap", "words>datatype message>base type>size", 8, DOUBTFUL),
        ("heap", "words>datatype message>class bit field", 1, INVALID),
    ]);
}

#[test]
fn seeded_bits_that_libhdf5_fails_on_are_not_ok() {
    if !has_modules("h5py") {
        return;
    }
    for form in ["old", "new"] {
        let scratch = Scratch::new();
        let mut script = Command::new("python3");
        script.arg(in_repository("tests/bench/bit_flips.py")).arg(BINARY).arg(scratch.dir());
        let counts = Run::of(script.args([form, "7", "2", "20"])).exits(0).object();
        assert!(counts["failures"].as_u64() > Some(10), "{counts}");
        assert_eq!(counts["missed"], serde_json::json!([]));
    }
}

#[test]
fn members_that_a_tree_has_ceased_to_count_are_noticed() {
    let script = r#"
with h5py.File("groups.h5", "w") as file:
    for group, names in dict(short="ab", long=["a long name"], many="abcdefghijklmnopqrst").items():
        for name in names:
            file[f"{group}/{name}"] = 1
            file[f"emptied_{group}/{name}"] = 1
        for name in names:
            del file[f"emptied_{group}/{name}"]
"#;
    let Some(folder) = written_by_h5py(script) else { return };
    let path = folder.path("groups.h5");
    Checked::deep(&path).is("ok");
    for (group, used, erased) in [("/short", 0, 0), ("/many", 2, 0), ("/long", 0, 24)] {
        let mut specimen = Specimen::of(&path);
        let node = &specimen.structures(group, "B-tree node")[0];
        specimen.set(bytes_of(&child(node, "entries used")), used);
        specimen.bytes[bytes_of(node).start + 24..][..erased].fill(0);
        assert_says(only(&specimen.quick(), "hdf5.inconsistent"), &format!("members of {group}"));
    }
    let Some(case) = corpus("../cases/no-entries.h5").filter(|it| it.exists()) else { return };
    only(Checked::deep(&case).is("suspect"), "hdf5.inconsistent");
}

#[test]
fn odd_values_that_the_writer_meant_are_no_fault() {
    let script = r#"
with h5py.File("meant.h5", "w", libver="latest") as file:
    scaled = h5py.h5t.IEEE_F32LE.copy()
    scaled.set_ebias(100)
    narrow = h5py.h5t.STD_I32LE.copy()
    narrow.set_precision(4)
    for name, datatype in [(b"scaled", scaled), (b"narrow", narrow)]:
        h5py.h5d.create(file.id, name, datatype, h5py.h5s.create_simple((4,)))
with h5py.File("skipped.h5", "w") as file:
    creation = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    creation.set_chunk((4,))
    creation.set_filter(h5py.h5z.FILTER_DEFLATE, h5py.h5z.FLAG_OPTIONAL, (12,))
    h5py.h5d.create(file.id, b"x", h5py.h5t.STD_I32LE, h5py.h5s.create_simple((4,)), creation)
    file["x"][:] = [1, 2, 3, 4]
same(h5py.File("skipped.h5")["x"][:], np.arange(1, 5))
"#;
    let Some(folder) = written_by_h5py(script) else { return };
    dumpview!("check", "--deep", "--strict", folder.path("meant.h5"), folder.path("skipped.h5"))
        .exits(0);
}
