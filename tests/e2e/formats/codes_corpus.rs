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
fn flash() {
    let clock = r#"row(file, "real scalars", b"time"), row(file, "integer scalars", b"nstep")"#;
    agrees("flash", &format!(r#""FLASH plot file", False, {clock}"#));
}

#[test]
fn athena() {
    agrees("athena", r#""Athena++", False, number(file.attrs["Time"]), file.attrs["NumCycles"]"#);
}

#[test]
fn chombo() {
    let clock =
        r#"file.attrs["time"], file.attrs.get("iteration", file.attrs.get("current_step"))"#;
    agrees("chombo", &format!(r#""Chombo", path.name.startswith("chk"), {clock}"#));
}

#[test]
fn carpet() {
    let group = r#"file["Parameters and Global Attributes"]"#;
    let clock = format!(r#"{group}.attrs["carpet_global_time"], {group}.attrs["GH$iteration"]"#);
    agrees("carpet", &format!(r#""Carpet", "it_64" in path.name, {clock}"#));
}

#[test]
fn enzo() {
    over(
        &["enzo"],
        r#"
path = "enzo/DD0010/moving7_0010.cpu0000"
info = one("info", path)
assert [info[key] for key in ["kind", "restartable", "time", "step"]] == ["Enzo dump", True, 0.81751317119117, 10], info
text = open("enzo/DD0010/moving7_0010.hierarchy").read()
def column(key):
    return [np.array(line.split("=")[1].split(), float) for line in text.splitlines() if line.startswith(key)]
grids = h5py.File(path, "r+")
mass = sum(
    grid["particle_mass"][...].sum(dtype="f8") * np.prod(right - left) / grid["Density"].size
    for grid, left, right in zip(grids.values(), column("GridLeftEdge"), column("GridRightEdge")))
grids.close()
report = one("check", "--deep", path)
totals = {total["name"]: total["value"] for total in report["totals"]}
assert report["verdict"] == "ok" and totals["particles"] == 9233, report
assert abs(totals["mass of particles"] / mass - 1) < 1e-12, (totals, mass)

with h5py.File(path, "r+") as file:
    file["Grid00000005/Density"][2:4] = 0
    file["Grid00000003/particle_index"][7] = file["Grid00000001/particle_index"][9]
found = {finding["code"]: finding["message"] for finding in one("check", "--deep", path)["findings"]}
assert set(found) == {"sim.not_positive", "sim.repeated_id"}, found
assert "in grid 5 of level 2 (rank 0)" in found["sim.not_positive"], found
assert "in grid 3 of level 1 (rank 0)" in found["sim.repeated_id"], found
"#,
    );
}

#[test]
fn a_zeroed_share_of_a_mesh_is_found_and_named() {
    over(
        &["flash", "athena", "chombo"],
        r#"
def zeroed(path, name, where, code, *words):
    with h5py.File(path, "r+") as file:
        dataset = file[name]
        share = np.arange(dataset.size).reshape(dataset.shape)[where]
        dataset[where] = 0
        start, end = dataset.id.get_offset() + dataset.dtype.itemsize * np.array([share.min(), share.max() + 1])
    [finding] = one("check", "--deep", path)["findings"]
    assert finding["code"] == code and all(word in finding["message"] for word in words), finding
    assert start <= finding["offset"] < finding["offset"] + finding["length"] <= end, (finding, start, end)

path = "athena/disk.out2.00800.athdf"
with h5py.File(path) as file:
    r, phi, z = (file[name][...].astype("f8") for name in ["x1f", "x2f", "x3f"])
    mass = np.einsum("bkji,bi,bj,bk", file["prim"][0].astype("f8"), np.diff(r * r) / 2, np.diff(phi), np.diff(z))
[total] = one("check", "--deep", path)["totals"]
assert abs(total["value"] / mass - 1) < 1e-12, (total, mass)
zeroed(path, "prim", np.s_[0, 20:23], "sim.not_positive", "4,800 values", "rho at r = ", "blocks 20-22 of level 0")

zeroed("flash/INS_Rayleigh_hdf5_plt_cnt_0001", "temp", np.s_[17], "flash.extremes", "1,024 values", "block 18 of level 1 (rank 17)")

def share(path, level, name, box):
    with h5py.File(path) as file:
        group = file[f"level_{level}"]
        where = slice(*group[f"{name}:offsets=0"][box:box + 2])
        return path, f"level_{level}/{name}:datatype=0", where, f"box {box} of level {level} (rank {group['Processors'][box]})"
*place, box = share("chombo/data.0001.hdf5", 3, "data", 5)
zeroed(*place, "sim.not_positive", "rho at r = ", box)
*place, box = share("chombo/chk.mismip3D.Benn.ssa.0lev.013000.2d.hdf5", 0, "thicknessData", 1)
zeroed(*place, "data.ghost_cells", box)
"#,
    );
}

#[test]
fn levels_may_go_from_one_file_to_the_next_but_variables_may_not() {
    over(
        &["chombo"],
        r#"
with h5py.File("chombo/data.0000.hdf5", "r+") as file:
    file.attrs.update(time=20.0, iteration=900)
words = ["check", "chombo/data.0000.hdf5", "--previous", "chombo/data.0001.hdf5"]
assert one(*words)["verdict"] == "ok"
with h5py.File("chombo/data.0000.hdf5", "r+") as file:
    del file["level_0/data:datatype=0"]
assert "series.missing_arrays" in subprocess.run([sys.argv[1], *words], capture_output=True, text=True).stdout
"#,
    );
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

with h5py.File(path) as file:
    firsts, counts = (file["Cells"][name]["PartType0"][...] for name in ["Offsets", "Counts"])
listed = one("ls", "--blocks", path, "/PartType0/Densities")["cell_list"]
listed = {cell["id"]: (cell["start"], cell["extent"]) for cell in listed}
assert listed == {cell: ([firsts[cell]], [counts[cell]]) for cell in np.flatnonzero(counts)}, listed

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
        let Content::Cell(_, rows) = &subdomain.content else { panic!("{subdomain:?}") };
        for particle in (space.place)(&reader, rows.clone()) {
            let cell = subdomain.cell.bounds;
            assert_eq!(cell.hull(particle.unwrap().bounds), cell);
            particles += 1;
        }
    }
    assert_eq!(particles, 100);
}
