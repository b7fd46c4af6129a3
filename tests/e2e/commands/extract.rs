//! `dumpview extract`: slices, types, damage and refusals.

use crate::dumpview;
use crate::support::python::python;
use crate::support::{Run, Scratch, command, read, sample};
use crate::writers::shamrock::Parts;
use crate::writers::vlsv::Writer;

#[test]
fn slices_are_numpys_however_the_data_is_stored() {
    python(
        "h5py",
        &[],
        r#"
import random
random.seed(5)
data = np.arange(13 * 700 * 9, dtype="<i4").reshape(13, 700, 9)
with h5py.File("a.h5", "w") as file:
    file["plain"] = data
    file.create_dataset("chunked", data=data, chunks=(4, 64, 5), compression="gzip")

def item(length):
    bound = lambda: random.choice(["", random.randint(-length - 2, length + 2)])
    step = random.choice(["", "", 2, 7, -1, -3, 200])
    return str(random.randrange(-length, length)) if random.random() < 0.25 else f"{bound()}:{bound()}:{step}"

for case in range(60):
    typed = ",".join(map(item, data.shape[:random.randint(1, 3)]))
    expected, name = eval(f"data[{typed}]"), ["plain", "chunked"][case % 2]
    same(extract("a.h5", name, "--slice", typed), expected)
    lines = [list(map(int, line.split(","))) for line in csv("a.h5", name, "--slice", typed).splitlines()]
    assert lines == (np.atleast_1d(expected).reshape(len(lines), -1).tolist() if expected.size else []), typed
same(extract("a.h5", "chunked", "--block", 23, "--slice", "...,-1"), data[4:8, :64, 8])
"#,
    );
}

#[test]
fn arrays_of_many_pieces_come_out_in_order() {
    python(
        "h5py",
        &[],
        r#"
data = np.arange(1100 * 2100, dtype="<f8").reshape(1100, 2100)
with h5py.File("a.h5", "w") as file:
    file["plain"] = data
    file.create_dataset("columns", data=data, chunks=(1000, 70), compression="lzf")
for name in ["plain", "columns"]:
    same(extract("a.h5", name), data)
    same(extract("a.h5", name, "--slice", "::-1,5::3"), data[::-1, 5::3])
    same(np.loadtxt(csv("a.h5", name, "--slice", "::-9,::60").splitlines(), delimiter=","), data[::-9, ::60])
"#,
    );
}

#[test]
fn types_load_as_h5py_reads_them_or_are_refused() {
    python(
        "h5py",
        &[],
        r#"
record = np.dtype([("x", "<f4"), ("y", "<f8"), ("it's", "S3"), ("v", ">i2", (2,))], align=True)
with h5py.File("a.h5", "w") as file:
    file["record"] = np.array([(0.1, 0.1, b"=a", (1, -2))], record)
    file["complex"] = np.array([0.1 + 2j], "<c8")
    file["bool"] = [True, False]
    file["half"] = np.array([1.5, 65504], ">f2")
    file["scalar"] = np.uint64(2**64 - 1)
    file["long"] = np.array([1], np.longdouble) / 3
    file.create_dataset("vectors", (2,), dtype=("<f4", (3,)))[...] = [[1, 2, 3], [4, 5, 6]]
    file["text"] = ["=SUM(A1)", "a,\"b\"\n\x1b[2J", ""]
    for name in ["record", "complex", "bool", "half", "scalar", "vectors"]:
        file.flush()
        same(extract("a.h5", name), np.asarray(file[name][()]))
if np.finfo(np.longdouble).nmant == 63:
    same(extract("a.h5", "long"), np.array([1], np.longdouble) / 3)
assert csv("a.h5", "record") == "0.1,0.1,'=a,\"[1, -2]\"\n"
assert csv("a.h5", "complex") == "0.1,2\n"
assert csv("a.h5", "scalar") == "18446744073709551615\n"
assert csv("a.h5", "text") == "'=SUM(A1)\n\"a,\"\"b\"\"\\n\\u{1b}[2J\"\n\"\"\n"
assert "cannot hold its type, string" in dumpview("extract", "a.h5", "text", "-o", "t.npy", exits=2).stderr
"#,
    );
}

#[test]
fn an_enormous_sparse_dataset_is_refused_whole_and_quick_in_part() {
    python(
        "h5py, os",
        &[],
        r#"
with h5py.File("a.h5", "w") as file:
    file.create_dataset("huge", (1 << 30, 1 << 30), "<f4", chunks=(4, 4), fillvalue=7)[1 << 29, 0] = 1
for output in ["all.npy", "all.csv"]:
    assert "--slice takes a part" in dumpview("extract", "a.h5", "huge", "-o", output, exits=2).stderr
assert sorted(os.listdir()) == ["a.h5", "test.py"]
same(extract("a.h5", "huge", "--slice", f"::{1 << 29},::{1 << 29}"), np.array([[7, 7], [1, 7]]))
"#,
    );
}

#[test]
fn a_chunk_that_does_not_decode_is_marked_and_masked() {
    python(
        "h5py",
        &[],
        r#"
data = np.arange(1, 61).reshape(6, 10)
with h5py.File("a.h5", "w") as file:
    file.create_dataset("ints", data=data, chunks=(3, 5), compression="gzip").id.write_direct_chunk((3, 5), b"junk")
lost = np.zeros(data.shape, bool)
lost[3:, 5:] = True
same(extract("a.h5", "ints", "--slice", "::-1,::2", exits=1), np.where(lost, 0, data)[::-1, ::2])
same(np.load("out.missing.npy"), lost[::-1, ::2])
same(extract("a.h5", "ints", "--slice", ":3"), data[:3])
assert csv("a.h5", "ints", "--slice", "3:4,3:7", exits=1) == "34,35,,\n"
"#,
    );
}

#[test]
fn a_cut_dump_gives_what_is_left_and_says_what_is_not() {
    let (scratch, whole) = (Scratch::new(), sample("sph_4ranks.sham"));
    let dump = Parts::of(&read(&whole));
    let (bytes, last_positions) = (dump.bytes(), dump.field(7, "xyz"));
    let cut = scratch.write("cut.sham", &bytes[..last_positions.end - 2 * 24]);
    dumpview!("extract", cut, "xyz", "-o", scratch.path("xyz.npy"))
        .exits(1)
        .tells("error[shamrock.truncated]")
        .tells(
            "6 of 3,000 values could not be read, all within [998:1000]; they are written as NaN",
        )
        .tells("xyz.missing.npy");
    dumpview!("extract", cut, "xyz", "-o", "-", "--slice", "-1:").exits(1).prints(",,\n");
    dumpview!("extract", cut, "xyz", "-o", "-", "--slice", ":998").exits(0).tells("damaged");
    python(
        "numpy",
        &[&whole, scratch.dir()],
        r#"
expected = extract(arguments[0], "xyz")
expected[998:] = np.nan
same(np.load(arguments[1] + "/xyz.npy"), expected)
same(np.load(arguments[1] + "/xyz.missing.npy"), np.isnan(expected))
"#,
    );
}

#[test]
fn csv_numbers_are_the_shortest_that_read_back_exactly() {
    let scratch = Scratch::new();
    let path = scratch.path("a.vlsv");
    let mut file = Writer::create(&path, true);
    file.array("VARIABLE", &[("name", "single")], 2, [0.1f32, -0.0, f32::MAX, f32::NAN]);
    file.array("VARIABLE", &[("name", "double")], 1, [0.1 + 0.2, 5e-324, f64::NEG_INFINITY]);
    file.close();
    let csv = |name| dumpview!("extract", path, name, "-o", "-").exits(0).stdout;
    assert_eq!(csv("single"), "0.1,-0\n3.4028235e38,NaN\n");
    assert_eq!(csv("double"), "0.30000000000000004\n5e-324\n-inf\n");
}

#[test]
fn nothing_is_replaced_unasked_and_mistakes_are_named() {
    let (scratch, dump) = (Scratch::new(), sample("sph_4ranks.sham"));
    let output = scratch.write("h.csv", "precious");
    let extract = |flags: &[&str]| {
        Run::of(command().arg("extract").arg(&dump).args(["hpart", "-o"]).arg(&output).args(flags))
    };
    extract(&[]).exits(2).tells("--force");
    extract(&["--force", "--slice", "1000"]).exits(2).tells("index 1000 is outside axis 0");
    extract(&["--force", "--slice", "0,0"]).exits(2).tells("the shape is 1000");
    extract(&["--force", "--slice", "::0"]).exits(2).tells("a step cannot be 0");
    extract(&["--force", "--block", "8"]).exits(2).tells("no patch 8, only patches 0-7");
    extract(&["--force", "--global"]).exits(2).tells("no global order");
    dumpview!("extract", dump, "hpart", "-o", scratch.path("h.txt")).exits(2).tells(".npy or .csv");
    assert_eq!(read(&output), b"precious");

    let report = extract(&["--force", "--json", "--block", "0"]).exits(0).object();
    assert_eq!((&report["shape"][0], &report["missing"]), (&161.into(), &0.into()));
    assert_eq!(String::from_utf8(read(&output)).unwrap().lines().count(), 161);
    assert_eq!(scratch.dir().read_dir().unwrap().count(), 1);
}
