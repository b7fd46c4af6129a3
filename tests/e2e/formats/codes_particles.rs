//! The rules of Gadget and its relatives, on snapshots that h5py writes.

use crate::support::hdf5::assert_says;
use crate::support::inspector::{LARGE, Visit};
use crate::support::mpi::Core;
use crate::support::python::{python, written_by_h5py};
use crate::support::{Checked, Run};

/// `snapshot` writes one with gas and dark matter, and returns it still open. `alarms` checks it.
const SNAPSHOT: &str = r#"
random = np.random.default_rng(1)

def snapshot(name="snap_001.hdf5", count=1000, code="Gadget-4", ids=None, chunks=None, **header):
    file = h5py.File(name, "w")
    file.create_group("Header").attrs.update({
        "Time": 1.0, "BoxSize": 1.0, "MassTable": [0, 0.5], "NumFilesPerSnapshot": 1,
        "NumPart_ThisFile": [count, count], "NumPart_Total": [count, count], **header})
    if code == "Gadget-4":
        file["Header"].attrs["Git_commit"] = "0"
        file.create_group("Config")
    ids = random.permutation(2 * count).astype("u8") + 1 if ids is None else ids
    for number in range(2):
        group = file.create_group(f"PartType{number}")
        group.create_dataset("Coordinates", data=random.random((count, 3), "f4"), chunks=chunks)
        group["Velocities"] = random.random((count, 3), "f4")
        group["ParticleIDs"] = ids[number * count:][:count]
    for name in ["Masses", "Density", "InternalEnergy"]:
        file["PartType0"][name] = 1 + random.random(count, "f4")
    return file

def shorten(file, path, rows):
    values = file[path][:rows]
    del file[path]
    file[path] = values

def alarms(file, *flags, exits=0):
    name = file.filename
    file.close()
    global report
    report = json.loads(dumpview("check", "--json", *flags, name, exits=exits).stdout)
    return [(found["severity"], found["code"]) for found in report["findings"] if found["severity"] != "note"]
"#;

fn with_snapshots(script: &str) {
    python("h5py", &[], &[SNAPSHOT, script].concat());
}

#[test]
fn four_hundred_coordinates_for_a_thousand_masses_are_damage() {
    with_snapshots(
        r#"
file = h5py.File("snap_001.hdf5", "w")
file.create_group("Header").attrs.update(Time=1.0, NumFilesPerSnapshot=1, NumPart_ThisFile=[1000, 0], NumPart_Total=[1000, 0])
file["PartType0/Masses"] = random.random(1000)
file["PartType0/Coordinates"] = random.random((400, 3))
assert alarms(file, exits=1) == [("error", "sim.counts")], report
assert report["findings"][0]["message"] == "/PartType0/Coordinates has 400 rows, but NumPart_ThisFile says 1,000"
"#,
    );
}

#[test]
fn a_trimmed_snapshot_is_not_damaged() {
    with_snapshots(
        r#"
file = snapshot()
for name in list(file["PartType1"]):
    shorten(file, f"PartType1/{name}", 10)
assert alarms(file) == [("warning", "sim.counts")], report

file = snapshot()
del file["PartType1"]
assert alarms(file) == [("warning", "sim.counts")], report

file = snapshot(NumPart_Total=[1000, 0])
del file["PartType1"]
assert alarms(file) == [], report

file = snapshot(NumPart_Total_HighWord=[0, 1])
assert alarms(file) == [("warning", "sim.counts")], report
assert "4,294,968,296 particles of type 1" in report["findings"][0]["message"]
"#,
    );
}

#[test]
fn what_a_killed_writer_leaves_out_is_missed() {
    with_snapshots(
        r#"
file = snapshot()
del file["PartType0/Masses"]
assert alarms(file, "--deep") == [("warning", "sim.incomplete")], report
assert [total["name"] for total in report["totals"]] == ["particles", "mass of type 1"]

file = snapshot()
del file["PartType1/Velocities"]
file.create_dataset("PartType1/Velocities", (1000, 3), "f4", chunks=(100, 3))[:900] = 1
assert alarms(file) == [("warning", "sim.incomplete")], report
assert report["findings"][0]["lost"] == "300 values of /PartType1/Velocities"
"#,
    );
}

#[test]
fn a_zeroed_share_is_found_to_the_byte() {
    with_snapshots(
        r#"
for name, code in [("Density", "not_positive"), ("Masses", "not_positive"), ("Coordinates", "piled_up"), ("ParticleIDs", "repeated_id")]:
    file = snapshot()
    array = file["PartType0"][name]
    array[333:340] = 0
    row = array[0].nbytes
    place = (array.id.get_offset() + 333 * row, 7 * row)
    assert alarms(file, "--deep") == [("warning", "sim." + code)], report
    assert (report["findings"][0]["offset"], report["findings"][0]["length"]) == place, report
"#,
    );
}

#[test]
fn a_pile_needs_all_coordinates_of_many_particles() {
    with_snapshots(
        r#"
for chunks in [None, (250, 1)]:
    file = snapshot(chunks=chunks)
    positions = file["PartType1/Coordinates"]
    positions[:, 2] = 0
    positions[:100, 0] = 0.5
    positions[200] = 0
    positions[301:316] = 0.25
    assert alarms(file, "--deep", "--ignore", "data.zero_run") == [], report

    file = snapshot(chunks=chunks)
    file["PartType1/Coordinates"][301:317] = 0.25
    assert alarms(file, "--deep") == [("warning", "sim.piled_up")], report
    assert report["findings"][0]["message"].startswith("48 values"), report
"#,
    );
}

#[test]
fn ids_are_unique_over_all_types_however_they_are_spread() {
    with_snapshots(
        r#"
for stride in [1, 3, 1 << 40]:
    ids = np.arange(1, 2001, dtype="u8") * np.uint64(stride)
    assert alarms(snapshot(ids=random.permutation(ids)), "--deep") == [], report
    # The count, the extremes and the sum stay as they were.
    ids[[1500, 400]] = ids[[900, 1000]]
    assert alarms(snapshot(ids=ids), "--deep") == [("warning", "sim.repeated_id")], report
    words = f"2 repeated ids; the first is {ids[1000]} at /PartType1/ParticleIDs[0]"
    assert words in report["findings"][0]["message"], report

file = snapshot(ids=ids, GIZMO_version=2022)
file["PartType0/ParticleChildIDsNumber"] = np.arange(1000)
assert alarms(file, "--deep") == [], report
assert "GIZMO snapshot" in dumpview("info", "snap_001.hdf5").stdout
"#,
    );
}

#[test]
fn diff_matches_the_particles_of_each_type_by_id() {
    with_snapshots(
        r#"
order = random.permutation(1000)
with snapshot("a.hdf5") as a, h5py.File("b.hdf5", "w") as b:
    for name in a:
        a.copy(name, b)
    for dataset in b["PartType0"].values():
        dataset[...] = dataset[...][order]
assert diff("a.hdf5", "b.hdf5", exits=0)["matched_by"] == {"/PartType0": "ParticleIDs"}
with h5py.File("b.hdf5", "r+") as b:
    b["PartType0/Coordinates"][5, 2] += 1
    id = b["PartType0/ParticleIDs"][5]
[found] = diff("a.hdf5", "b.hdf5", exits=1)["arrays"]
assert [found["first"][key] for key in ["index_a", "index_b", "row"]] == [[order[5], 2], [5, 2], {"id": id}], found
"#,
    );
}

#[test]
fn nan_is_an_error_only_where_the_code_restarts() {
    with_snapshots(
        r#"
for header, severity, exits in [({}, "error", 1), ({"Code": "SWIFT"}, "warning", 0)]:
    file = snapshot(**header)
    file["PartType0/Masses"][5] = np.nan
    assert alarms(file, "--deep", exits=exits) == [(severity, "data.nan")], report
    assert "mass" not in [total["name"] for total in report["totals"]]
"#,
    );
}

#[test]
fn initial_conditions_may_have_placeholders_and_counts_in_floats() {
    with_snapshots(
        r#"
for code, expected in [(None, []), ("Gadget-4", [("warning", "sim.not_positive")])]:
    file = snapshot(code=code, count=100, NumPart_ThisFile=[100.0, 100.0], NumPart_Total=[0, 0])
    file["PartType0/Density"][...] = 0
    assert alarms(file, "--deep") == expected, report
    assert report["totals"][0] == {"name": "particles", "value": 200}
"#,
    );
}

#[test]
fn a_part_of_swift_has_only_its_own_cells() {
    with_snapshots(
        r#"
def part(files):
    file = snapshot("snap_0001.1.hdf5", Code="SWIFT", NumFilesPerSnapshot=2, ThisFile=1, NumPart_Total=[1500, 1000, 77], NumPart_ThisFile=[1000, 1000, 0])
    file.create_group("Cells/Meta-data").attrs["size"] = [1 / 3, 1, 1]
    file["Cells/Centres"] = [[x / 6, 0.5, 0.5] for x in [1, 3, 5]]
    for name, values in [("Counts", [400, 500, 600]), ("OffsetsInFile", [600, 0, 0]), ("Files", files)]:
        file[f"Cells/{name}/PartType0"] = values
    file["PartType0/Masses"][700] = -1
    file["PartType0/Density"][590:610] = 0
    global masses_at
    masses_at = file["PartType0/Masses"].id.get_offset()
    file.close()
    done = subprocess.run([sys.argv[1], "check", "--deep", "--json", "snap_0001.1.hdf5"], capture_output=True)
    findings = json.loads(done.stdout.splitlines()[0])["findings"]
    return {found["arrays"][0]: found["message"] for found in findings if found["code"].startswith("sim.")}

found = part([1, 0, 1])
assert len(found) == 2 and "in cell 0," in found["/PartType0/Masses"], found
assert found["/PartType0/Density"].endswith("they lie within cells 0, 2 (rank 1)"), found
listed = dumpview("ls", "--blocks", "snap_0001.1.hdf5", "/PartType0/Masses").stdout.splitlines()
assert [line.split() for line in listed[-2:]] == [
    ["2", "1", "[0:600]", str(masses_at), "2400"],
    ["0", "1", "[600:1000]", str(masses_at + 2400), "1600"],
], listed
assert "they end at row 600" in part([0, 0, 1])["/Cells/Counts/PartType0"]
"#,
    );
}

#[test]
fn ranks_find_what_threads_find() {
    const DAMAGE: &str = r#"
with snapshot(count=60000) as file:
    file["PartType0/Density"][20011:30017] = 0
    file["PartType1/Coordinates"][20011:40009] = 0
    file["PartType1/ParticleIDs"][777] = file["PartType0/ParticleIDs"][0]
"#;
    let Some(core) = Core::find() else { return };
    let Some(folder) = written_by_h5py(&[SNAPSHOT, DAMAGE].concat()) else { return };
    let path = folder.path("snap_001.hdf5");
    let threads = Checked::deep(&path);
    for code in ["sim.not_positive", "sim.piled_up", "sim.repeated_id"] {
        threads.finding(code);
    }
    assert_eq!(threads.0["totals"][0]["value"], 120000.0);
    let ranks = Checked::of(&Run::of(core.on(3).args(["check", "--deep", "--json"]).arg(&path)));
    assert_eq!(ranks.0, threads.0);
}

#[test]
fn the_inspector_draws_the_particles_of_each_chunk() {
    let script = [SNAPSHOT, "snapshot(chunks=(250, 3)).close()"].concat();
    let Some(folder) = written_by_h5py(&script) else { return };
    let mut visit = Visit::open(&folder.path("snap_001.hdf5"), LARGE);
    visit.press("/PartType1/Coordinates\r4").shows("chunks by health, z = ").shows("4 chunks");
    visit.press("7").shows("particles counted along z");
}

#[test]
fn the_parts_of_a_snapshot_add_up_to_its_totals() {
    with_snapshots(
        r#"
for number, total in [(1, 2000), (2, 5000)]:
    for part in range(2):
        ids = np.arange(2000) + 2000 * part
        snapshot(f"snap_00{number}.{part}.hdf5", ids=ids, Time=float(number), NumFilesPerSnapshot=2, NumPart_Total=[total, 2000]).close()
done = subprocess.run([sys.argv[1], "check", "."], capture_output=True, text=True)
assert "particles of type 0" in done.stdout and "5,000" in done.stdout and "type 1" not in done.stdout, done
assert "snap_001" in dumpview("latest", ".").stdout
"#,
    );
}

/// `spread` writes ids in several runs, and returns what NumPy takes for their repeats.
const MANY_IDS: &str = r#"
def spread(name, stride, **storage):
    ids = random.permutation(300_000).astype("u8") * np.uint64(stride) + np.uint64(5)
    ids[random.integers(140_000, len(ids), 50)] = ids[random.integers(0, len(ids), 50)]
    with h5py.File(name, "w") as file:
        file.create_group("Header").attrs.update(Time=1.0, NumPart_ThisFile=[0, len(ids)])
        file.create_dataset("PartType1/ParticleIDs", data=ids, **storage)
    later = np.setdiff1d(np.arange(len(ids)), np.unique(ids, return_index=True)[1])
    return f"has {len(later)} repeated ids; the first is {ids[later[0]]} at [{later[0]}]"
"#;

#[test]
fn many_ids_give_numpys_repeats_on_any_threads_and_in_any_memory() {
    let script = r#"
import os
for stride, storage, threads, memory in [
    (3, {}, 3, "1GiB"),
    (1 << 30, {}, 1, "1GiB"),
    (1 << 30, {"chunks": (70_001,), "compression": 1}, 3, "64KiB"),
]:
    os.environ["DUMPVIEW_ID_MEMORY"] = memory
    words = spread("snap_001.hdf5", stride, **storage)
    said = dumpview("check", "--deep", "-j", str(threads), "--json", "snap_001.hdf5").stdout
    assert words in said, (words, said)

os.environ["TMPDIR"] = "absent"
report = json.loads(dumpview("check", "--deep", "--json", "snap_001.hdf5", exits=3).stdout)
assert "set TMPDIR" in report["unchecked"][0], report
"#;
    with_snapshots(&[MANY_IDS, script].concat());
}

#[test]
fn ranks_share_the_search_for_repeated_ids() {
    let script = r#"
for name, stride in [("dense", 3), ("sparse", 1 << 30)]:
    open(name + ".txt", "w").write(spread(name + ".hdf5", stride))
"#;
    let Some(core) = Core::find() else { return };
    let Some(folder) = written_by_h5py(&[SNAPSHOT, MANY_IDS, script].concat()) else { return };
    for (name, ranks) in [("dense", 2), ("sparse", 3)] {
        let path = folder.path(format!("{name}.hdf5"));
        let words = std::fs::read_to_string(path.with_extension("txt")).unwrap();
        let run = Run::of(core.on(ranks).args(["check", "--deep", "--json"]).arg(&path));
        assert_says(Checked::of(&run).finding("sim.repeated_id"), &words);
    }
}

/// `parts` writes a snapshot of which the last part has no gas, and returns the mass of the gas.
const PARTS: &str = r#"
def parts(ids, time=1.0, **header):
    mass = 0
    for part, own in enumerate(ids):
        gas = len(own) // 2 if part < len(ids) - 1 else 0
        all_gas = len(own) // 2 * (len(ids) - 1)
        with h5py.File(f"snap_001.{part}.hdf5", "w") as file:
            file.create_group("Header").attrs.update(
                Time=time, MassTable=[0, 0.5], NumFilesPerSnapshot=len(ids), ThisFile=part,
                NumPart_ThisFile=[gas, len(own) - gas], NumPart_Total=[all_gas, ids.size - all_gas], **header)
            file["PartType1/ParticleIDs"] = own[gas:]
            if gas:
                file["PartType0/ParticleIDs"] = own[:gas]
                file["PartType0/Masses"] = masses = random.integers(1, 9, gas) / 4
                mass += masses.sum()
    return mass

def reports(path="."):
    done = subprocess.run([sys.argv[1], "check", "--deep", "--json", path], capture_output=True)
    return [json.loads(line) for line in done.stdout.splitlines()]

def repeats(path="."):
    return [(report["path"][-6], found["message"]) for report in reports(path) for found in report["findings"] if found["code"] == "sim.repeated_id"]
"#;

#[test]
fn ids_are_unique_over_all_parts_of_one_moment() {
    let script = r#"
for stride in [1, 3, 1 << 40]:
    ids = (random.permutation(400).astype("u8") * np.uint64(stride)).reshape(4, 100)
    parts(ids)
    assert [report["verdict"] for report in reports()] == ["ok"] * 4, reports()
    ids[2, 70], ids[2, 80], ids[3, 9] = ids[1, 3], ids[0, 0], ids[3, 2]
    parts(ids)
    assert repeats() == [
        ("2", f"the file has 2 repeated ids; the first is {ids[1, 3]} at /PartType1/ParticleIDs[20], which snap_001.1.hdf5 has too"),
        ("3", f"/PartType1/ParticleIDs has 1 repeated id; the first is {ids[3, 2]} at [9]"),
    ], repeats()
    assert [report["verdict"] for report in reports()] == ["suspect"] * 4
assert [part for part, _ in repeats("snap_001.3.hdf5")] == ["3"]

with h5py.File("snap_001.2.hdf5", "r+") as file:
    file["Header"].attrs["Time"] = 0.5
assert [part for part, _ in repeats()] == ["3"], reports()
"#;
    with_snapshots(&[PARTS, script].concat());
}

#[test]
fn totals_are_summed_over_the_parts_only_if_all_are_there() {
    let script = r#"
import os
gas = parts(np.arange(400).reshape(4, 100))
expected = {"particles": 400, "mass": gas + 125, "mass of type 0": gas, "mass of type 1": 125}
for report in reports():
    assert {total["name"]: total["value"] for total in report["checkpoint_totals"]} == expected, report
assert f"particles 400  mass {gas + 125:g}" in dumpview("check", "--deep", ".").stdout
assert "total particles in this part: 100" in dumpview("check", "--deep", "snap_001.0.hdf5").stdout

with h5py.File("snap_001.1.hdf5", "r+") as file:
    del file["PartType0/Masses"]
assert [total["name"] for total in reports()[0]["checkpoint_totals"]] == ["particles", "mass of type 1"]
os.remove("snap_001.1.hdf5")
assert ["checkpoint_totals" in report for report in reports()] == [False] * 3
"#;
    with_snapshots(&[PARTS, script].concat());
}

#[test]
fn a_virtual_snapshot_answers_for_the_ids_and_totals_of_its_parts() {
    let script = r#"
ids = np.arange(1, 401).reshape(4, 100)
ids[3, 0] = ids[0, 99]
gas = parts(ids, Code="SWIFT")
with h5py.File("snap_001.hdf5", "w") as file:
    file.create_group("Header").attrs.update(Code="SWIFT", Time=1.0, MassTable=[0, 0.5], NumFilesPerSnapshot=1, NumPart_ThisFile=[0, 250], NumPart_Total=[0, 250])
    layout = h5py.VirtualLayout((250,), "i8")
    for part, rows in enumerate([50, 50, 50, 100]):
        layout[50 * part:50 * part + rows] = h5py.VirtualSource(f"snap_001.{part}.hdf5", "PartType1/ParticleIDs", (rows,))
    file.create_virtual_dataset("PartType1/ParticleIDs", layout)
said = dumpview("check", "--deep", "snap_001.hdf5").stdout
assert "suspect" in said and "which snap_001.0.hdf5 has too" in said, said
assert f"total mass of type 0: {gas:g}" in said, said
"#;
    with_snapshots(&[PARTS, script].concat());
}

#[test]
fn the_ids_of_more_parts_than_may_be_open_are_searched() {
    let script = r#"
import resource
ids = (random.permutation(400).astype("u8") << np.uint64(30)).reshape(100, 4)
ids[99, 3] = ids[0, 0] = 77
parts(ids)
resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32))
assert len(repeats()) == 1 and "which snap_001.0.hdf5 has too" in repeats()[0][1], reports()
"#;
    with_snapshots(&[PARTS, script].concat());
}
