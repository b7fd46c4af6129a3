//! Virtual datasets, external storage and external links, against what h5py reads through them.

use dumpview_engine::{Mishap, OpenFile, Verdict};

use crate::support::inspector::{MONOCHROME, Visit};
use crate::support::mpi::Core;
use crate::support::python::{python, written_by_h5py};
use crate::support::{Run, command, deep_check};

const HELPERS: &str = r#"
import os, shutil
rng = np.random.default_rng(1)

def store(name, time=None, **arrays):
    os.makedirs(os.path.dirname(name) or ".", exist_ok=True)
    with h5py.File(name, "a") as file:
        file.attrs.update({} if time is None else {"time": time})
        file.update(arrays)

def virtual(name, path, shape, dtype, *mappings, libver=None, fill=None):
    layout = h5py.VirtualLayout(shape, dtype)
    for to, source, dataset, source_shape, *part in mappings:
        source = h5py.VirtualSource(source, dataset, source_shape)
        layout[to] = source[part[0]] if part else source
    with h5py.File(name, "a", libver=libver) as file:
        file.create_virtual_dataset(path, layout, fillvalue=fill)

def master(name, time, *sources, rows=100):
    store(name, time)
    parts = [(np.s_[rows * n:rows * (n + 1)], source, "rho", (rows,)) for n, source in enumerate(sources)]
    virtual(name, "rho", (rows * len(sources),), "f8", *parts)

def cut(name):
    os.truncate(name, os.path.getsize(name) - 100)

def check(name, verdict, *flags):
    exits = {"damaged": 1, "inconclusive": 3}.get(verdict, 0)
    found = map(json.loads, dumpview("check", "--json", name, *flags, exits=exits).stdout.splitlines())
    report = next(report for report in found if report["path"] == name)
    assert report["verdict"] == verdict, report
    return {finding["code"]: finding for finding in report["findings"]} | {"unchecked": report["unchecked"]}

def latest(folder, *flags):
    return dumpview("latest", folder, *flags).stdout.strip()

def agrees(name, path):
    expected = h5py.File(name)[path][...]
    same(extract(name, path), expected)
    found = json.loads(dumpview("stats", "--json", name, path).stdout)
    finite = expected[np.isfinite(expected)]
    assert (found["count"], found["zeros"]) == (expected.size, (expected == 0).sum()), (path, found)
    assert (found["min"], found["max"]) == (finite.min().item(), finite.max().item()), (path, found)
    np.testing.assert_allclose(found["mean"], finite.astype("f8").mean())
"#;

#[track_caller]
fn with_h5py(script: &str) {
    python("h5py", &[], &format!("{HELPERS}{script}"));
}

#[test]
fn selections_of_any_form_read_as_in_h5py() {
    with_h5py(
        r#"
s = np.s_
store("a.h5", line=rng.random(120), cube=rng.random((4, 5, 6)), one=2.5)
with h5py.File("b.h5", "w") as file:
    file.create_dataset("line", data=rng.random(120), chunks=(7,), compression="gzip")
    file["alias"], file["far"] = h5py.SoftLink("line"), h5py.ExternalLink("a.h5", "cube")
line, other, cube = ("a.h5", "line", (120,)), ("b.h5", "alias", (120,)), ("b.h5", "far", (4, 5, 6))
for name, libver in ("old.h5", None), ("new.h5", "latest"):
    make = lambda *words: virtual(name, *words, libver=libver, fill=-1)
    make("woven", (241,), "f8", (s[0:240:2], *line), (s[1:240:2], *other))
    make("reshaped", (11, 12), "f8", (s[1:, :], *cube))
    make("strided", (6, 30), "f8", (s[::2, 1::5], *cube, s[1:4, ::2, 1::3]), (s[1, :10], *other, s[5::12]))
    make("listed", (5, 6), "f8", (s[[0, 1, 4], :], *cube, s[2, [0, 3, 4], :]))
    make("overlaid", (150,), "f8", (s[:120], *line), (s[30:], *other))
    make("nested", (2, 60), "f8", (s[0], ".", "woven", (241,), s[1:181:3]), (s[1], name, "overlaid", (150,), s[90:]))
    for path in "woven", "reshaped", "strided", "listed", "overlaid", "nested":
        agrees(name, path)
    check(name, "ok", "--deep")
same(extract("new.h5", "strided", "--slice", "1:5,3::2"), h5py.File("new.h5")["strided"][1:5, 3::2])
assert diff("old.h5", "new.h5", exits=0)["compared"] == 853
"#,
    );
}

#[test]
fn a_selection_that_is_no_grid_reads_as_in_h5py() {
    with_h5py(
        r#"
store("a.h5", rho=rng.random((9, 9)))
def corner(start):
    space = h5py.h5s.create_simple((9, 9))
    space.select_hyperslab(start, (1, 1), block=(4, 2))
    space.select_hyperslab((2, 4), (1, 2), stride=(1, 3), block=(5, 2), op=h5py.h5s.SELECT_OR)
    return space
plist = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
plist.set_virtual(corner((0, 0)), b"a.h5", b"rho", corner((5, 1)))
with h5py.File("m.h5", "w") as file:
    h5py.h5d.create(file.id, b"rho", h5py.h5t.NATIVE_DOUBLE, h5py.h5s.create_simple((9, 9)), plist)
agrees("m.h5", "rho")
"#,
    );
}

#[test]
fn numbers_are_converted_as_libhdf5_converts_them() {
    with_h5py(
        r#"
floats = np.concatenate([[0, -0.9, 300.7, -7e4, 1e30, 3e-7, np.inf, np.nan], rng.normal(size=8) * 100])
store("a.h5", floats=floats, whole=rng.integers(-70000, 70000, 16).astype(">i4"))
for source, dtypes in ("floats", ["f4", ">f8", "f2", "i4", "u1"]), ("whole", ["i2", "u8", ">f4"]):
    for dtype in dtypes:
        virtual("m.h5", source + dtype, (16,), dtype, (..., "a.h5", source, (16,)))
        agrees("m.h5", source + dtype)
"#,
    );
}

#[test]
fn records_are_converted_member_by_member() {
    with_h5py(
        r#"
phase = lambda base, **names: h5py.enum_dtype(names, base)
old = np.dtype([("id", ">i8"), ("name", "S3"), ("v", "f8", (2,)), ("extra", "u1"), ("phase", phase("u1", GAS=0, STAR=1))])
new = np.dtype([("phase", phase("i2", STAR=7, GAS=9)), ("v", "f4", (2,)), ("name", "S6"), ("id", "i2")])
store("a.h5", rows=np.array([(70000, b"abc", (0.1, 2), 5, 1), (-3, b"d", (3, 4), 6, 0)], old))
virtual("m.h5", "rows", (2,), new, (..., "a.h5", "rows", (2,)))
rows, expected = h5py.File("m.h5")["rows"].id, np.zeros(2, new)
rows.read(h5py.h5s.ALL, h5py.h5s.ALL, expected, rows.get_type())
assert extract("m.h5", "rows").tobytes() == expected.tobytes()
check("m.h5", "ok", "--deep")
virtual("n.h5", "rows", (2,), "f8", (..., "a.h5", "rows", (2,)))
assert "does not convert" in check("n.h5", "inconclusive")["unchecked"][0]
"#,
    );
}

#[test]
fn a_source_that_changes_leaves_its_master_inconclusive() {
    let script =
        format!("{HELPERS}store('a.h5', rho=rng.random(100))\nmaster('m.h5', 1.0, 'a.h5')");
    let Some(scratch) = written_by_h5py(&script) else { return };
    let master = OpenFile::open(&scratch.path("m.h5"), None).unwrap();
    assert_eq!(master.source_paths(), [scratch.path("a.h5")]);
    let report = deep_check(&master);
    assert_eq!((report.verdict(), report.sources.len()), (Verdict::Ok, 1));
    scratch.write("a.h5", "being rewritten");
    let report = deep_check(&master);
    assert_eq!((report.verdict(), report.mishap), (Verdict::Inconclusive, Some(Mishap::Changed)));
}

const GROWING: &str = r#"
ENDLESS = h5py.h5s.UNLIMITED
def growing(name, *mappings):
    plist = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    space = lambda shape: h5py.h5s.create_simple(shape, (ENDLESS, shape[1]))
    for source, column in mappings:
        to, part = space((0, 6)), space((0, 3))
        if "%b" in source:
            to.select_hyperslab((0, column), (ENDLESS, 1), stride=(2, 1), block=(2, 3))
            part = h5py.h5s.create_simple((2, 3))
        else:
            to.select_hyperslab((0, column), (1, 1), block=(ENDLESS, 3))
            part.select_hyperslab((0, 0), (ENDLESS, 1), block=(1, 3))
        plist.set_virtual(to, source.encode(), b"rho", part)
    with h5py.File(name, "w") as file:
        h5py.h5d.create(file.id, b"rho", h5py.h5t.NATIVE_DOUBLE, space((0, 6)), plist)
"#;

#[test]
fn unlimited_mappings_take_their_length_from_the_sources() {
    let script = r#"
for name, rows in ("a.h5", 5), ("b.h5", 5), ("short.h5", 4):
    store(name, rho=rng.random((rows, 3)))
growing("m.h5", ("a.h5", 0), ("b.h5", 3))
agrees("m.h5", "rho")
check("m.h5", "ok", "--deep")
growing("ragged.h5", ("a.h5", 0), ("short.h5", 3))
agrees("ragged.h5", "rho")
assert "short.h5" in check("ragged.h5", "suspect")["hdf5.missing_source"]["message"]

for n in range(3):
    store(f"100%_{n}.h5", rho=rng.random((2, 3)))
growing("numbered.h5", ("100%%_%b.h5", 3))
assert extract("numbered.h5", "rho").shape == (6, 6)
agrees("numbered.h5", "rho")
check("numbered.h5", "ok", "--deep")
os.remove("100%_1.h5")
assert "100%_1.h5" in check("numbered.h5", "damaged")["hdf5.missing_source"]["message"]
"#;
    with_h5py(&format!("{GROWING}{script}"));
}

#[test]
fn external_storage_is_read_and_checked() {
    with_h5py(
        r#"
values = rng.random((10, 10))
open("a.raw", "wb").close(), open("b.raw", "wb").close()
with h5py.File("m.h5", "w") as file:
    file.create_dataset("rho", data=values, external=[("a.raw", 16, 240), ("b.raw", 0, h5py.h5f.UNLIMITED)])
with h5py.File("odd.h5", "w") as file:
    file.create_dataset("rho", (3,), "u2", external=[("a.raw", 17, 3), ("b.raw", 1, 3)])
store("plain.h5", rho=values)
agrees("m.h5", "rho"), agrees("odd.h5", "rho")
assert diff("m.h5", "plain.h5", exits=0)["compared"] == 100
check("m.h5", "ok", "--deep")

with h5py.File("m.h5", "r+") as file:
    file["rho"][4, 0] = np.nan
check("m.h5", "ok")
nan = check("m.h5", "suspect", "--deep")["data.nan"]
assert (nan["file"], nan["offset"], nan["length"], nan["arrays"]) == ("b.raw", 80, 8, ["/rho"]), nan
assert diff("m.h5", "plain.h5", exits=1)["differing"] == 1
cut("b.raw")
assert "460 bytes of the 560" in check("m.h5", "damaged")["source.misfit"]["message"]
assert json.loads(dumpview("stats", "--json", "m.h5", exits=1).stdout)["missing"] == 13
os.remove("a.raw")
assert check("m.h5", "damaged")["hdf5.missing_source"]["arrays"] == ["/rho"]
"#,
    );
}

#[test]
fn arrays_behind_links_are_reached_under_the_links_path() {
    with_h5py(
        r#"
words = np.array(["one", "three"], dtype=h5py.string_dtype())
rho, far = rng.random(50), rng.random((3, 3))
store("data/b.h5", far=far, back=h5py.ExternalLink("../m.h5", "/"))
store("data/a.h5", **{"g/rho": rho, "g/words": words, "g/on": h5py.ExternalLink("b.h5", "far")})
store("m.h5", fields=h5py.ExternalLink("data/a.h5", "/g"), rho=h5py.ExternalLink("data/a.h5", "g/rho"))
store("plain.h5", **{"fields/rho": rho, "fields/words": words, "fields/on": far, "rho": rho})
for path in "/rho", "/fields/rho", "/fields/on":
    agrees("m.h5", path)
assert csv("m.h5", "words") == "one\nthree\n"
check("m.h5", "ok", "--deep")
assert diff("m.h5", "plain.h5", exits=0)["compared"] == 111
with h5py.File("data/a.h5", "r+") as file:
    file["g"].attrs["unit"], file["g/on"][0, 0] = "m", 7
found = diff("m.h5", "plain.h5", exits=1)
assert (found["differing"], [it["key"] for it in found["metadata"]]) == (1, ["/fields@unit"]), found

virtual("v.h5", "words", (2,), words.dtype, (..., "data/a.h5", "g/words", (2,)))
assert csv("v.h5", "words") == "one\nthree\n"
cut("data/b.h5")
assert check("m.h5", "damaged")["source.failed"]["file"] == "data/b.h5"
"#,
    );
}

#[test]
fn latest_takes_healthy_masters_and_passes_over_spoilt_ones() {
    with_h5py(
        r#"
for n in 1, 2:
    for rank in "ab":
        store(f"run/data/{rank}{n}.h5", float(n), rho=rng.random(100))
    master(f"run/chk_000{n}.h5", float(n), f"data/a{n}.h5", f"data/b{n}.h5")
newest, source = "run/chk_0002.h5", "run/data/b2.h5"
assert latest("run") == newest

def is_passed_over(code):
    assert latest("run", "--allow-suspect") == "run/chk_0001.h5"
    finding = check(newest, "damaged")[code]
    assert finding["arrays"] == ["/rho"] and "b2.h5" in finding["message"], finding
    return finding

cut(source)
assert is_passed_over("source.failed")["file"] == source
os.remove(source)
is_passed_over("hdf5.missing_source")
assert np.isnan(extract(newest, "rho", exits=1)).tolist() == [False] * 100 + [True] * 100
store(source, 2.0, other=[1])
is_passed_over("hdf5.missing_source")
store(source, rho=rng.random(99))
is_passed_over("source.misfit")
shutil.copy("run/data/b1.h5", source)
assert is_passed_over("source.stale")["file"] == source
os.remove(source)
store(source, 2.0, rho=np.full(100, np.nan))
check(newest, "ok")
assert check(newest, "suspect", "--deep")["source.failed"]["severity"] == "warning"
check(newest, "ok", "--deep", "--ignore", "data.nan")
"#,
    );
}

#[test]
fn a_dead_link_is_a_warning_only_if_the_predecessors_leads_somewhere() {
    with_h5py(
        r#"
for n in 1, 2:
    store(f"run/data/f{n}.h5", rho=rng.random(1000))
    store(f"run/chk_000{n}.h5", float(n), rho=h5py.ExternalLink(f"data/f{n}.h5", "/rho"), never=h5py.ExternalLink("no.h5", "/"))
assert latest("run") == "run/chk_0002.h5"
os.remove("run/data/f2.h5")
assert check("run/chk_0002.h5", "ok")["source.broken_link"]["severity"] == "note"
assert latest("run") == "run/chk_0001.h5"
reports = map(json.loads, dumpview("check", "--json", "run").stdout.splitlines())
alarms = [it for report in reports for it in report["findings"] if it["severity"] != "note"]
assert [(it["code"], it["arrays"], bool(it["lost"])) for it in alarms] == [("source.broken_link", ["/rho"], True)], alarms
"#,
    );
}

#[test]
fn a_shared_grid_is_not_stale_but_a_lone_source_of_an_earlier_time_is() {
    with_h5py(
        r#"
store("run/data/grid.h5", 0.0, x=rng.random(100))
for n in 1, 2:
    store(f"run/data/f{n}.h5", np.float32(n / 10), rho=rng.random(100))
    master(f"run/chk_000{n}.h5", n / 10, f"data/f{n}.h5")
    store(f"run/chk_000{n}.h5", x=h5py.ExternalLink("data/grid.h5", "x"))
check("run/chk_0002.h5", "ok")
assert latest("run") == "run/chk_0002.h5"
shutil.copy("run/data/f1.h5", "run/data/f2.h5")
assert latest("run") == "run/chk_0001.h5"
"#,
    );
}

#[test]
fn names_that_lead_out_of_the_folder_are_followed_only_when_allowed() {
    with_h5py(
        r#"
store("outside/secret.h5", rho=np.full(100, 424242.0))
os.mkdir("run"), os.symlink("../outside", "run/door"), os.mkfifo("run/pipe.h5")
for n, name in enumerate(["../outside/secret.h5", "door/secret.h5", os.path.abspath("outside/secret.h5")]):
    master(f"run/{n}.h5", 1.0, name)
    assert "--follow" in check(f"run/{n}.h5", "inconclusive")["unchecked"][0]
    assert "--follow" in dumpview("extract", f"run/{n}.h5", "rho", "-o", "-", exits=2).stderr
    check(f"run/{n}.h5", "ok", "--deep", "--follow", "run", "--follow", "outside")
    assert csv(f"run/{n}.h5", "rho", "--follow", "outside").startswith("424242")
master("run/piped.h5", 1.0, "pipe.h5")
assert "not a regular file" in check("run/piped.h5", "inconclusive")["unchecked"][0]

master("run/bare.h5", 1.0, "secret.h5")
check("run/bare.h5", "damaged")
os.environ["HDF5_VDS_PREFIX"] = "/nowhere:${ORIGIN}/../outside"
check("run/bare.h5", "ok", "--deep")
"#,
    );
}

#[test]
fn no_output_replaces_a_source() {
    with_h5py(
        r#"
os.mkdir("run")
store("run/a.h5", rho=rng.random(100))
open("far.npy", "wb").write(bytes(8))
master("run/m.h5", 1.0, "a.h5")
with h5py.File("run/m.h5", "a") as file:
    file.create_dataset("raw", (8,), "u1", external=[("../far.npy", 0, 8)])
for words in ["rescue", "run/m.h5", "-o", "run/a.h5"], ["extract", "run/m.h5", "rho", "-o", "far.npy"]:
    before = open(words[-1], "rb").read()
    assert "input" in dumpview(*words, "--force", exits=2).stderr
    assert open(words[-1], "rb").read() == before
"#,
    );
}

#[test]
fn cycles_and_boundless_claims_end_in_a_finding_or_a_limit() {
    with_h5py(
        r#"
master("a.h5", 1.0, "b.h5"), master("b.h5", 1.0, "a.h5"), master("self.h5", 1.0, ".")
check("self.h5", "damaged", "--deep")["source.cycle"]
assert "source.cycle" in check("a.h5", "damaged")["source.failed"]["message"]
assert json.loads(dumpview("stats", "--json", "a.h5", exits=1).stdout)["missing"] == 100

store("deep.h5", v0=[1.0])
for n in range(40):
    virtual("deep.h5", f"v{n + 1}", (1,), "f8", *[(..., ".", f"v{n}", (1,))] * 2)
agrees("deep.h5", "v5")
assert "limit" in check("deep.h5", "inconclusive")["unchecked"][0]
assert "limit" in dumpview("stats", "deep.h5", "v40", exits=1).stderr
virtual("vast.h5", "rho", (1 << 50,), "f8", (np.s_[:1], "deep.h5", "v0", (1,)))
assert "limit" in str(diff("vast.h5", "vast.h5", exits=3))
"#,
    );
}

#[test]
fn a_thousand_sources_need_few_open_files() {
    with_h5py(
        r#"
import resource
store("0.h5", rho=[1.0, 2.0])
for n in range(1, 1000):
    shutil.copyfile("0.h5", f"{n}.h5")
master("m.h5", 1.0, *(f"{n}.h5" for n in range(1000)), rows=2)
resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))
check("m.h5", "ok", "--deep")
assert extract("m.h5", "rho").sum() == 3000
"#,
    );
}

const RUN: &str = r#"
store("far/a.h5", rho=np.arange(100.0) + 7001)
store("run/b.h5", rho=np.where(np.arange(100) == 5, np.nan, 7000))
master("run/m.h5", 1.0, "../far/a.h5", "b.h5")
virtual("run/m.h5", "thinned", (50,), "f4", (..., "b.h5", "rho", (100,), np.s_[::2]))
np.full(9, np.inf).tofile("run/c.raw")
with h5py.File("run/m.h5", "a") as file:
    file.create_dataset("raw", (9,), "f8", external=[("c.raw", 0, 72)])
store("run/near.h5", behind=h5py.ExternalLink("b.h5", "rho"))
"#;

#[test]
fn ranks_answer_as_threads_do() {
    let Some(core) = Core::find() else { return };
    let Some(scratch) = written_by_h5py(&format!("{HELPERS}{RUN}")) else { return };
    for (words, shown) in [("check --deep", "data.infinity"), ("stats", "7100")] {
        let [threads, ranks] = [command(), core.on(2)].map(|mut program| {
            program.args(words.split(' ')).args(["--json", "--follow", "far", "run/m.h5"]);
            Run::of(program.current_dir(scratch.dir())).exits(0).prints(shown)
        });
        assert_eq!(ranks.tells("2 ranks").stdout, threads.stdout);
    }
}

#[test]
fn the_inspector_draws_values_from_other_files() {
    let script = format!("{HELPERS}{RUN}master('run/v.h5', 1.0, '../far/a.h5')");
    let Some(scratch) = written_by_h5py(&script) else { return };
    let mut options = dumpview_tui::Options::new(MONOCHROME);
    options.follow.push(scratch.path("far"));
    let mut visit = Visit::with(&scratch.path("run/v.h5"), options, (160, 50));
    visit.press("6").shows("7003").press("7").shows("7100");
    let mut visit = Visit::open(&scratch.path("run/near.h5"), (160, 50));
    visit.press("6").shows("7000").shows("NaN").press("c").press("1").shows("source.failed");
}
