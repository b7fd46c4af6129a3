//! The real files of simulation codes, against what h5py reads in them.

use crate::support::corpus;
use crate::support::python::python;

/// A script that finds the files of some codes unpacked in its folder, and goes through `files`.
fn over(codes: &[&str], script: &str) {
    const UNPACK: &str = r#"
import gzip, pathlib
files = []
for folder in map(pathlib.Path, arguments):
    for path in sorted(filter(pathlib.Path.is_file, folder.rglob("*"))):
        copy = path.relative_to(folder.parent).with_name(path.name.removesuffix(".gz"))
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes())
        if h5py.is_hdf5(copy):
            files.append(copy)
assert files

def one(*words):
    return json.loads(dumpview(*words, "--json").stdout.splitlines()[0])
"#;
    let Some(root) = corpus("codes/public") else { return };
    let folders: Vec<_> = codes.iter().map(|code| root.join(code)).collect();
    let folders: Vec<_> = folders.iter().map(|folder| folder.as_path()).collect();
    python("h5py", &folders, &[UNPACK, script].concat());
}

/// Each file has no error, and its kind, time, step and values are as expected. `expected` is a
/// Python expression of `file` and `path` for the kind, whether it restarts, the time and the step.
fn agrees(code: &str, expected: &str) {
    let script = format!(
        r#"
def number(value):
    return np.ravel(value)[-1].item()

def row(file, table, name):
    return next(entry["value"] for entry in file[table][...] if entry["name"].strip() == name).item()

for path in files:
    file = h5py.File(path)
    info = one("info", path)
    kind, *rest = {expected}
    assert kind in info["kind"] and [info[key] for key in ["restartable", "time", "step"]] == rest, (info, rest)
    report = one("check", "--deep", path)
    assert report["verdict"] == "ok", report
    stats = [json.loads(line) for line in dumpview("stats", "--json", path).stdout.splitlines()]
    stats = [entry for entry in stats if entry["count"]]
    for entry in stats:
        values = np.asarray(file[entry["path"]][...])
        found = [entry["count"], entry["zeros"], *np.array([entry["min"], entry["max"]]).astype(values.dtype)]
        assert found == [values.size, (values == 0).sum(), values.min(), values.max()], (path, entry)
        assert abs(entry["sum"] - values.sum(dtype="f8")) <= 1e-9 * abs(values).sum(dtype="f8"), (path, entry)
    largest = max(stats, key=lambda entry: entry["count"])["path"]
    same(extract(path, largest), file[largest][...])
"#
    );
    over(&[code], &script);
}

#[test]
fn gadget4() {
    agrees("gadget4", r#""Gadget-4 snapshot", True, file["Header"].attrs["Time"], None"#);
}

#[test]
fn arepo_trimmed_by_its_user() {
    agrees("arepo", r#""AREPO snapshot", False, file["Header"].attrs["Time"], None"#);
}

#[test]
fn swift() {
    agrees("swift", r#""SWIFT snapshot", False, number(file["Header"].attrs["Time"]), None"#);
}

#[test]
fn dedalus() {
    let clock = r#"number(file["scales/sim_time"]), number(file["scales/iteration"])"#;
    agrees("dedalus", &format!(r#""Dedalus set", True, {clock}"#));
}

#[test]
fn cholla() {
    agrees("cholla", r#""Cholla", True, number(file.attrs["t"]), number(file.attrs["n_step"])"#);
}

#[test]
fn bout() {
    agrees("bout", r#""BOUT++ restart", True, number(file["tt"]), number(file["hist_hi"])"#);
}

#[test]
fn h5md() {
    let clock = r#"*[number(file["particles/all/position"][name]) for name in ["time", "step"]]"#;
    agrees("h5md", &format!(r#""H5MD", None, {clock}"#));
}

#[test]
fn osiris() {
    agrees("osiris", r#""OSIRIS", False, number(file.attrs["TIME"]), number(file.attrs["ITER"])"#);
}

#[test]
fn pluto_restarts_from_double_precision() {
    let Some(path) = corpus("hdf5/public/pluto/data.0002.dbl.h5") else { return };
    let info = crate::dumpview!("info", "--json", path).object();
    assert_eq!(info["kind"], "PLUTO dump");
    assert_eq!(info["restartable"], true);
    assert_eq!(info["time"], 0.09932336216834968);
}

#[test]
fn totals_are_numpys() {
    over(
        &["gadget4", "arepo", "swift"],
        r#"
for path in files:
    file = h5py.File(path)
    table = file["Header"].attrs["MassTable"]
    groups = {int(name[8:]): file[name] for name in file if name.startswith("PartType")}
    counts = {number: len(group["Coordinates"]) for number, group in groups.items()}
    mass = sum(table[number] * counts[number] or group["Masses"][...].sum(dtype="f8") for number, group in groups.items())
    totals = {total["name"]: total["value"] for total in one("check", "--deep", path)["totals"]}
    assert totals["particles"] == one("info", path)["details"]["particles"] == sum(counts.values()), totals
    assert abs(totals["mass"] / mass - 1) < 1e-12, (totals, mass)
assert "total mass: " in dumpview("check", "--deep", path).stdout
"#,
    );
}

#[test]
fn a_zeroed_cell_of_swift_is_named() {
    over(
        &["swift"],
        r#"
path = "swift/snapshot_sodshock.hdf5"
with h5py.File(path, "r+") as file:
    cell = file["Cells/Counts/PartType0"][...].argmax()
    first, count = (file["Cells"][name]["PartType0"][cell] for name in ["Offsets", "Counts"])
    file["PartType0/Densities"][first:first + count] = 0
    id = file["PartType0/ParticleIDs"][first]
[finding] = one("check", "--deep", path)["findings"]
assert finding["code"] == "sim.not_positive", finding
for words in [f"{count} values of /PartType0/Densities", f"[{first}], id {id}, in cell {cell},"]:
    assert words in finding["message"], (words, finding)

with h5py.File(path, "r+") as file:
    file["Cells/Counts/PartType0"][cell] -= 1
[finding] = one("check", path)["findings"]
assert (finding["code"], finding["severity"]) == ("sim.counts", "warning"), finding
"#,
    );
}

#[test]
fn the_particles_of_swift_lie_in_their_cells() {
    use dumpview_formats::Content;

    let Some(path) = corpus("codes/public/swift/snapshot_uniform.hdf5") else { return };

    let file = crate::support::open_in_memory("a.hdf5", crate::support::read(&path)).unwrap();
    let reader = file.layout.reader();
    let masses = reader.arrays.iter().position(|array| array.path == "/PartType0/Masses").unwrap();
    let space = file.layout.parsed.space(&reader, masses).unwrap();
    let mut particles = 0;
    for subdomain in &space.subdomains {
        let Content::Rows(rows) = &subdomain.content else { panic!("{subdomain:?}") };
        for particle in (space.place)(&reader, rows.clone()) {
            let cell = subdomain.cell.bounds;
            assert_eq!(cell.hull(particle.unwrap().bounds), cell);
            particles += 1;
        }
    }
    assert_eq!(particles, 100);
}
