//! Dedalus, Smilei and the codes of which only the place in a run is known, as h5py imitates them.

use crate::support::python::python;

const HELPERS: &str = r#"
def reports(*words):
    done = subprocess.run([sys.argv[1], *words, "--json"], capture_output=True)
    return [json.loads(line) for line in done.stdout.splitlines()]

def alarms(path, *flags):
    findings = reports("check", *flags, path)[0]["findings"]
    return [(found["severity"], found["code"], found["message"]) for found in findings if found["severity"] != "note"]

def dedalus(name, writes=3, times=(0.0, 0.5, 1.0), rows=3):
    with h5py.File(name, "w") as file:
        file.attrs.update(handler_name="chk", set_number=1, writes=writes)
        for scale, values in [("sim_time", times), ("iteration", [0, 50, 100]), ("write_number", [1, 2, 3])]:
            file.create_dataset("scales/" + scale, data=values, maxshape=(None,))
        file["tasks/b"] = np.ones((3, 8))
        file["tasks/u"] = np.ones((rows, 8))

def smilei(name, patches, step=10, counts=(2, 3)):
    file = h5py.File(name, "w")
    file.attrs.update(dump_step=step, dump_number=1)
    file["patch_count"] = counts
    for patch in patches:
        group = file.create_group(f"patch-{patch:06}/species-00-cold-ions")
        group.parent.attrs["species"] = 1
        group.attrs["partSize"] = 4
        for array in ["Position-0", "Momentum-0", "Weight"]:
            group[array] = [0.25, 0.5, 0.75, 1.0]
        group["first_index"] = [0]
    return file
"#;

fn run(script: &str) {
    python("h5py", &[], &[HELPERS, script].concat());
}

#[test]
fn a_dedalus_set_is_placed_by_its_last_write() {
    run(r#"
dedalus("chk_s1.h5")
[info] = reports("info", "chk_s1.h5")
assert [info[key] for key in ["kind", "time", "step", "verdict"]] == ["Dedalus set", 1.0, 100, "ok"], info
with h5py.File("chk_s1.h5", "r+") as file:
    file["tasks/u"][1, 5] = np.nan
[(severity, _, message)] = alarms("chk_s1.h5", "--deep")
assert severity == "warning" and "[1, 5], iteration 50, time 0.5" in message, message
"#);
}

#[test]
fn each_write_of_a_dedalus_set_has_a_verdict() {
    run(r#"
for storing in [{"chunks": (1, 600), "compression": 1}, {}, {"chunks": (1, 300)}]:
    with h5py.File("chk_s1.h5", "w") as file:
        file.attrs.update(handler_name="chk", set_number=1, writes=100)
        file.update({"scales/sim_time": np.arange(100) / 2, "scales/iteration": 50 * np.arange(100)})
        for task in "bu":
            file.create_dataset("tasks/" + task, data=np.ones((100, 600)), **storing)
        file["tasks/u"][20:, 7] = np.nan
    writes = reports("check", "--deep", "chk_s1.h5")[0]["iterations"]
    verdicts = [write["verdict"] for write in writes]
    assert verdicts[20:] == ["suspect"] * 80, verdicts
    # Chunks that were compressed anew lie anywhere, also among those of sound writes.
    assert verdicts[:20] == ["ok"] * 20 or "compression" in storing, verdicts
assert dumpview("latest", "--print", "step", ".").stdout == "950\n"
assert dumpview("latest", ".", exits=1).stdout == ""
"#);
}

#[test]
fn the_writes_of_a_dedalus_set_agree() {
    run(r#"
for change, expected in [
    ({"rows": 2}, ("error", "sim.counts", "/tasks/u has 2 rows, but `writes` says 3")),
    ({"writes": 9}, ("warning", "sim.counts", "`writes` is 9, but the file holds 3")),
    ({"times": [0.0, 0.5, 0.0]}, ("warning", "sim.time_order", "/scales/sim_time falls from 0.5 to 0 at [2]")),
]:
    dedalus("chk_s1.h5", **change)
    assert alarms("chk_s1.h5") == [expected], alarms("chk_s1.h5")
"#);
}

#[test]
fn a_smilei_file_has_its_ranks_patches_and_their_particles() {
    run(r#"
with smilei("whole.h5", [0, 1, 2], counts=[3]):
    pass
[report] = reports("check", "--deep", "whole.h5")
assert (report["verdict"], report["step"]) == ("ok", 10), report
assert report["totals"] == [{"name": "particles", "value": 12}, {"name": "weight of cold-ions", "value": 7.5}]

with smilei("short.h5", [2, 3]) as file:
    file["patch-000003/species-00-cold-ions"].attrs["partSize"] = 5
found = [alarm for alarm in alarms("short.h5") if alarm[1].startswith("sim.")]
assert {severity for severity, *_ in found} == {"warning"} and len(found) == 4, found
assert found[0][2] == "/patch_count gives rank 1 3 patches, but the file has 2", found
"#);
}

#[test]
fn h5md_may_state_an_interval_for_all_frames() {
    run(r#"
with h5py.File("run.h5", "w") as file:
    file.create_group("h5md")
    position = file.create_group("particles/atoms/position")
    position.update(value=np.ones((5, 2, 3)), step=10, time=0.5)
    position["step"].attrs["offset"] = 100
[info] = reports("info", "run.h5")
assert (info["time"], info["step"]) == (2.0, 140), info
"#);
}

#[test]
fn a_file_that_was_joined_is_no_part() {
    run(r#"
for local, parts in [({"dims_local": [4, 1, 1]}, 2), ({}, None)]:
    with h5py.File("cholla.h5", "w") as file:
        file.attrs.update(dims=[8, 1, 1], dx=[1, 1, 1], gamma=1.4, n_step=3, t=0.5, nprocs=[2, 1, 1], **local)
    assert reports("info", "cholla.h5")[0]["details"].get("parts") == parts

for rows, parts in [(54, 2), (104, None)]:
    with h5py.File("bout.nc", "w") as file:
        file.update(BOUT_VERSION=5.0, tt=1.0, NXPE=1, NYPE=2, MYPE=0, MYSUB=50, MYG=2, y=np.arange(rows))
    assert reports("info", "bout.nc")[0]["details"].get("parts") == parts
"#);
}

#[test]
fn a_dedalus_part_names_its_share() {
    run(r#"
with h5py.File("chk_s1_p1.h5", "w") as file:
    file["tasks/u"] = np.ones((2, 8, 4))
    file["tasks/u"].attrs.update(global_shape=[8, 16], local_start=[0, 4], local_shape=[8, 4])
assert "u[0:8, 4:8] of 8 x 16" in dumpview("info", "chk_s1_p1.h5").stdout
"#);
}
