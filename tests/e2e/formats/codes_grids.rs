//! Codes with boxes on levels, in files that h5py writes as their sources do.

use dumpview_engine::picture::{BlockMap, Damage, Field, Health, Viewpoint};
use dumpview_engine::work::Control;

use crate::support::inspector::Visit;
use crate::support::python::{python, written_by_h5py};
use crate::support::{deep_check, open_in_memory, read};

const WRITERS: &str = r#"
import itertools, os

def report(*words):
    done = subprocess.run([sys.argv[1], *words, "--json"], capture_output=True, text=True)
    return json.loads(done.stdout.splitlines()[0])

def alarms(path, *flags):
    found = report("check", *flags, path)["findings"]
    return {(each["code"], each["severity"]): each["message"] for each in found if each["severity"] != "note"}

def table(file, name, kind, **rows):
    file[name] = np.array([(key.ljust(80), value) for key, value in rows.items()], [("name", "S80"), ("value", kind)])

def flash(path, time=0.5, guards=0, split=1, **storing):
    """A unit cube whose first octant is refined twice. The density is 1 + x + 2 z in the leaves."""
    def tree(level, low):
        width = 0.5 ** (level - 1)
        is_leaf = level == 3 or any(low)
        yield level, 1 if is_leaf else 2, np.array([low, np.add(low, width)]).T
        for z, y, x in [] if is_leaf else itertools.product([0, width / 2], repeat=3):
            yield from tree(level + 1, np.add(low, [x, y, z]))
    levels, types, boxes = map(np.array, zip(*tree(1, [0, 0, 0])))
    x, _, z = (boxes[:, axis, :1] + np.diff(boxes[:, axis]) * (np.arange(4) + 0.5) / 4 for axis in range(3))
    dens = 1 + x[:, None, None, :] + 2 * z[:, :, None, None] + np.zeros((4, 1))
    dens[types > 1] = 100
    with h5py.File(path, "w") as file:
        table(file, "real scalars", "f8", time=time)
        table(file, "integer scalars", "i4", nxb=4, nyb=4, nzb=4, dimensionality=3, globalnumblocks=17 * split, nstep=round(time * 100))
        table(file, "logical scalars", "i4", double_precision="chk" in path)
        table(file, "string scalars", "S80", geometry="cartesian ")
        table(file, "integer runtime parameters", "i4", outputsplitnum=split)
        file.update({"refine level": levels, "node type": types, "bounding box": boxes, "processor number": np.arange(17) // 6})
        file["unknown names"] = np.array([[b"dens"], [b"he4 "]])
        for name, values in [("dens", dens), ("he4 ", dens - 2)]:
            stored = np.pad(values, [(0, 0)] + 3 * [(guards, guards)], constant_values=np.nan)
            dataset = file.create_dataset(name, data=stored, **storing)
            dataset.attrs.update(minimum=[values[types == 1].min()], maximum=[values[types == 1].max()])

def enzo(folder, name, time):
    """A root grid on rank 0, a child on rank 1, and a rank without a grid."""
    os.makedirs(folder)
    base = f"{folder}/{name}"
    open(base, "w").write(f"InitialCycleNumber = {time * 10}\nInitialTime = {time}\nDomainLeftEdge = 0 0\nDomainRightEdge = 1 1\nVersionNumber = 2.6\n\n")
    with open(base + ".hierarchy", "w") as text:
        for grid in (1, 2):
            text.write(f"\nGrid = {grid}\nGridDimension = 14 10\nGridStartIndex = 3 3\nGridEndIndex = 10 6\nGridLeftEdge = 0 0\n")
            text.write(f"GridRightEdge = {1 / grid} {1 / grid}\nNumberOfBaryonFields = 1\nBaryonFileName = /gone/x.cpu000{grid - 1}\nNumberOfParticles = 0\n")
            text.write(f"Pointer: Grid[{grid}]->NextGridThisLevel = 0\nPointer: Grid[{grid}]->NextGridNextLevel = {2 * (grid == 1)}\n")
    for rank in range(3):
        with h5py.File(f"{base}.cpu000{rank}", "w") as file:
            file.create_group("Metadata")
            if rank < 2:
                file[f"Grid0000000{rank + 1}/Density"] = np.ones((4, 8))
    return base

def carpet(path, components, parts, step=8):
    """Components side by side along x. `lapse` has no past time level, and stale ghost zones."""
    with h5py.File(path, "w") as file:
        file.create_group("Parameters and Global Attributes").attrs.update({"nioprocs": parts, "GH$iteration": step, "carpet_global_time": step / 4})
        for c, (name, tl) in itertools.product(components, [("A::phi", 0), ("A::phi", 1), ("A::lapse", 0)]):
            z, y, x = np.mgrid[:5, :4, 6 * c - 2:6 * c + 8]
            values = 10.0 + x + y * z + tl
            if name == "A::lapse":
                values[..., :2] = values[..., -2:] = 0
            dataset = file.create_dataset(f"{name} it={step} tl={tl} rl=0 c={c}", data=values)
            dataset.attrs.update(origin=[6. * c - 2, 0, 0], delta=[1., 1, 1], iorigin=[6 * c - 2, 0, 0], cctk_nghostzones=[2, 2, 2], cctk_bbox=[0, 0, 1, 1, 1, 1])

def change(path, name, where, value):
    with h5py.File(path, "r+") as file:
        file[name][where] = value
"#;

fn with_writers(script: &str) {
    python("h5py", &[], &[WRITERS, script].concat());
}

#[test]
fn flash_rules_hold_for_the_own_cells_of_leaves_however_they_are_stored() {
    with_writers(
        r#"
path = "sedov_hdf5_chk_0001"
for guards, storing in [(0, {}), (2, {}), (0, dict(chunks=(3, 2, 4, 3), compression="gzip"))]:
    flash(path, guards=guards, **storing)
    checked = report("check", "--deep", path)
    assert checked["verdict"] == "ok" and abs(checked["totals"][0]["value"] - 2.5) < 1e-12, checked
    change(path, "dens", np.s_[12:14], 0)
    change(path, "he4 ", (4, guards, guards + 1, guards), np.nan)
    found = alarms(path, "--deep")
    assert set(found) == {("sim.not_positive", "warning"), ("data.nan", "error")}, found
    for words in ["128 values", "blocks 13-14 of level 2 (rank 2)"]:
        assert words in found["sim.not_positive", "warning"], found
    assert "at x = 0.03125, y = 0.34375, z = 0.03125 in block 5 of level 3 (rank 0)" in found["data.nan", "error"], found
"#,
    );
}

#[test]
fn flash_extremes_tree_and_counts() {
    with_writers(
        r#"
path = "sedov_hdf5_chk_0001"
flash(path)
with h5py.File(path, "r+") as file:
    file["he4 "].attrs["minimum"] = -3
assert "reaches its stored minimum, -3" in alarms(path, "--deep")["flash.extremes", "warning"]
change(path, "refine level", np.s_[6:12], 0)
assert "rows 6-11" in alarms(path)["sim.boxes", "error"]

for path, severity in [(path, "error"), ("sedov_hdf5_plt_cnt_0001", "warning")]:
    flash(path)
    with h5py.File(path, "r+") as file:
        file["dens"] = file.pop("dens")[:9]
        del file["he4 "]
    assert set(alarms(path)) == {("sim.counts", severity), ("sim.absent", "warning")}, alarms(path)
"#,
    );
}

#[test]
fn the_children_of_a_flash_block_name_it_as_their_parent() {
    with_writers(
        r#"
path = "sedov_hdf5_chk_0001"
gid = np.full((17, 15), -1)
for parent, children in [(1, [2, *range(11, 18)]), (2, range(3, 11))]:
    gid[parent - 1, 7:] = children
    gid[np.subtract(children, 1), 6] = parent
for where, value, rows in [
    (0, gid[0], None),
    (np.s_[:], 0, None),
    (np.s_[4:9], 0, "rows 4-8"),
    ((5, 6), 1, "row 1"),
    ((0, 9), 18, "row 0"),
    (np.s_[16, 7:], range(3, 11), "row 16"),
]:
    flash(path)
    with h5py.File(path, "r+") as file:
        file["gid"] = gid
        file["gid"][where] = value
    expected = {("sim.boxes", "warning"): f"/gid has children that are not the block's in {rows}"}
    assert alarms(path) == (expected if rows else {}), alarms(path)
"#,
    );
}

#[test]
fn latest_prefers_what_flash_and_parthenon_restart_from() {
    with_writers(
        r#"
for folder in ["flash", "split", "parthenon"]:
    os.mkdir(folder)
for number in (1, 2):
    for kind in ("chk", "plt_cnt"):
        with h5py.File(f"flash/sedov_hdf5_{kind}_000{number}", "w") as file:
            file["real scalars"] = np.array([(b"time", number * .1)], dtype=[("name", "S80"), ("value", "f8")])
            file["dens"] = np.ones((4, 8, 8, 8))
    for part in (0, 1):
        flash(f"split/sedov_s000{part}_hdf5_chk_000{number}", time=number, split=2)
assert dumpview("latest", "flash").stdout == "flash/sedov_hdf5_chk_0002\n"
open("flash/sedov_hdf5_chk_0002", "w").close()
assert dumpview("latest", "flash").stdout == "flash/sedov_hdf5_chk_0001\n"

assert dumpview("latest", "split").stdout.endswith("_hdf5_chk_0002\n")
os.remove("split/sedov_s0001_hdf5_chk_0002")
assert dumpview("latest", "split").stdout.endswith("_hdf5_chk_0001\n")

os.mkdir("plots")
for time, name in enumerate(["hdf5_plt_cnt_0000", "hdf5_plt_cnt_0001", "forced_hdf5_plt_cnt_0000"]):
    flash(f"plots/sedov_{name}", time)
assert dumpview("latest", "plots").stdout == "plots/sedov_forced_hdf5_plt_cnt_0000\n"

for time, name in enumerate(["out1.00000.rhdf", "out1.00001.rhdf", "out1.final.rhdf", "out0.00007.phdf"]):
    with h5py.File(f"parthenon/run.{name}", "w") as file:
        file.create_group("Info").attrs.update(Time=time / 2, NCycle=10 * time, NumMeshBlocks=1, MeshBlockSize=[4, 4, 4], IncludesGhost=0)
assert dumpview("latest", "parthenon").stdout == "parthenon/run.out1.final.rhdf\n"
info = report("info", "parthenon/run.out0.00007.phdf")
assert [info[key] for key in ["restartable", "time", "step"]] == [False, 1.5, 30], info
"#,
    );
}

#[test]
fn athena_with_ghost_cells_and_as_a_slice() {
    with_writers(
        r#"
def athena(ghosts, nz):
    cells = np.arange(-ghosts, 5 + ghosts) / 4
    with h5py.File("a.athdf", "w") as file:
        file.attrs.update(Time=1., NumCycles=3, NumMeshBlocks=2, MeshBlockSize=[4 + 2 * ghosts] * 2 + [1], RootGridSize=[8, 4, nz],
            DatasetNames=np.array([b"prim"]), NumVariables=[2], VariableNames=np.array([b"vel1", b"rho"]), Coordinates=np.bytes_("spherical_polar"),
            RootGridX1=[1., 3, 1], RootGridX2=[0, np.pi, 1], RootGridX3=[0, 2 * np.pi, 1])
        file.update(Levels=[0, 0], x1f=[1 + cells, 2 + cells], x2f=[np.pi * cells] * 2, x3f=[[0, 2 * np.pi]] * 2)
        file["prim"] = np.pad(np.ones((2, 2, 1, 4, 4)) * np.reshape([-1, 3], (2, 1, 1, 1, 1)), 3 * [(0, 0)] + 2 * [(ghosts, ghosts)])
    checked = report("check", "--deep", "a.athdf")
    assert checked["verdict"] == "ok", checked
    return [total["value"] for total in checked.get("totals", [])]

for ghosts in (0, 2):
    np.testing.assert_allclose(athena(ghosts, 1), [3 * 4 / 3 * np.pi * (27 - 1)], rtol=1e-12)
assert athena(0, 16) == []
change("a.athdf", "x1f", 1, 0)
assert "row 1" in alarms("a.athdf")["sim.boxes", "warning"]
"#,
    );
}

#[test]
fn an_enzo_dump_passes_only_with_its_text_files_and_all_its_grids() {
    with_writers(
        r#"
enzo("run/DD0000", "data0000", 1)
enzo("run/DD0001", "data0001", 2)
newest = enzo("run/RD0000", "RedshiftOutput0000", 3)
assert dumpview("latest", "run").stdout == newest + "\n"

def without_its_grid(whole):
    with h5py.File("other.h5", "w") as file:
        file.create_group("Metadata")
    return open("other.h5", "rb").read()

for ending, spoil in [
    ("", None), ("", lambda whole: whole[:60]), (".hierarchy", None), (".cpu0001", None), (".cpu0001", without_its_grid),
    (".hierarchy", lambda whole: whole[:whole.index(b"\nGrid = 2")]), (".hierarchy", lambda whole: whole[:-2]),
]:
    whole = open(newest + ending, "rb").read()
    os.remove(newest + ending)
    if spoil:
        open(newest + ending, "wb").write(spoil(whole))
    assert dumpview("latest", "run").stdout == "run/DD0001/data0001\n", ending
    open(newest + ending, "wb").write(whole)

change(newest + ".cpu0001", "Grid00000002/Density", (1, 2), np.nan)
assert "grid 2 of level 1 (rank 1)" in alarms(newest + ".cpu0001", "--deep")["data.nan", "error"]
os.rename(newest + ".cpu0000", "alone.cpu0000")
assert set(alarms("alone.cpu0000")) == {("enzo.text_file", "warning")}
"#,
    );
}

#[test]
fn carpet_ghost_zones_agree_within_a_file() {
    with_writers(
        r#"
path = "chk.it_8.h5"
carpet(path, range(3), 1)
assert not alarms(path, "--deep")
change(path, "A::phi it=8 tl=1 rl=0 c=1", np.s_[2:4], 0)
[finding] = report("check", "--deep", path)["findings"]
assert (finding["code"], finding["arrays"]) == ("data.ghost_cells", ["/A::phi it=8 tl=1 rl=0 c=1"]), finding

for cell in [(0, 0, 0), (4, 3, 9), (2, 1, 3)]:
    carpet(path, range(3), 1)
    change(path, "A::phi it=8 tl=0 rl=0 c=1", cell, 7)
    assert "1 value of" in alarms(path, "--deep")["data.ghost_cells", "warning"]

for name, severity in [("phi", "error"), ("lapse", "warning")]:
    carpet(path, range(3), 1)
    change(path, f"A::{name} it=8 tl=0 rl=0 c=0", (1, 1, 4), np.nan)
    assert set(alarms(path, "--deep")) == {("data.nan", severity)}
"#,
    );
}

#[test]
fn carpet_ghost_zones_agree_across_parts() {
    with_writers(
        r#"
os.mkdir("run")
for step, part in itertools.product((8, 16), range(3)):
    carpet(f"run/chk.it_{step}.file_{part}.h5", [part], 3, step)
    carpet(f"run/phi.file_{part}.h5", [part], 3, 32)
    with h5py.File(f"run/phi.file_{part}.h5", "r+") as file:
        del file[f"A::phi it=32 tl=1 rl=0 c={part}"]
assert "it_16" in dumpview("latest", "run").stdout
change("run/chk.it_16.file_2.h5", "A::phi it=16 tl=0 rl=0 c=2", np.s_[1:3], 0)
done = dumpview("latest", "run")
assert "it_8" in done.stdout, done
for words in ["component 2 of level 0 (rank 2)", "component 1 of level 0 (rank 1) in chk.it_16.file_1.h5"]:
    assert words in done.stderr, done
"#,
    );
}

#[test]
fn pictures_of_a_mesh_show_its_finest_cells() {
    let script = r#"
flash("good_hdf5_chk_0001")
flash("bad_hdf5_chk_0001")
change("bad_hdf5_chk_0001", "dens", np.s_[12:14], 0)
"#;
    let Some(folder) = written_by_h5py(&[WRITERS, script].concat()) else { return };
    let open = |name: &str| open_in_memory(name, read(&folder.path(name))).unwrap();
    let file = open("good_hdf5_chk_0001");
    let reader = file.layout.reader();
    let dens = reader.arrays.iter().position(|array| array.path == "/dens").unwrap();
    let field = Field::new(&file.layout, dens, 0).unwrap();
    let means = |projected| {
        let view = Viewpoint { room: (8, 8), projected, ..Viewpoint::default() };
        let heat = field.picture(&reader, &view, [0.5, 0.5, 0.01], &[0; 4], &Control::default());
        heat.unwrap().pixels.iter().map(|pixel| pixel.mean).collect::<Vec<_>>()
    };
    for (pixel, (slice, projection)) in means(false).into_iter().zip(means(true)).enumerate() {
        let x = ((pixel % 8) as f64 + 0.5) / 8.0;
        let is_refined = pixel % 8 < 4 && pixel / 8 >= 4;
        let z = if is_refined { 1.0 / 32.0 } else { 1.0 / 16.0 };
        assert!((slice - (1.0 + x + 2.0 * z)).abs() < 1e-12, "{pixel}: {slice}");
        assert!((projection - (2.0 + x)).abs() < 1e-12, "{pixel}: {projection}");
    }

    let file = open("bad_hdf5_chk_0001");
    let damage = Damage::new(&deep_check(&file).findings, file.layout.source.extents());
    let map = BlockMap::new(&file.layout, &damage, dens);
    let suspect = map.blocks.iter().filter(|block| block.health == Health::Suspect);
    assert_eq!(suspect.map(|block| block.id).collect::<Vec<_>>(), [13, 14]);

    let mut visit = Visit::open(&folder.path("good_hdf5_chk_0001"), (120, 40));
    visit.press("4").shows("/dens: blocks by refinement level").shows("17 blocks");
    visit.press("7i").shows("/dens, mean along z");
}
