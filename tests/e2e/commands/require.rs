//! `--require`, for `check` and `latest`.

use crate::dumpview;
use crate::support::python::python;
use crate::support::{Checked, sample};

#[test]
fn the_values_that_break_a_condition_are_numpys() {
    python(
        "h5py",
        &[],
        r#"
random = np.random.default_rng(3)
with h5py.File("a.h5", "w") as file:
    file.create_dataset("v", data=random.normal(size=(900, 3)), chunks=(64, 2))
    file["tenth"] = np.float32([0.1, 0.05])
    file["id"] = np.uint64([2**63 + 1, 2**63 + 2])
    file["a/rho"] = file["b/rho"] = [1.0, np.nan]
    file["step1/p"], file["step2/p"] = [1.0], [-1.0]
    file["name"] = "text"
    file.create_dataset("holed", (8, 2), "f8", chunks=(4, 1))[:, 0] = 1
    layout = h5py.VirtualLayout((900, 3), "f8")
    layout[...] = h5py.VirtualSource(file["v"])
    file.create_virtual_dataset("virtual", layout)
    v = file["v"][...]

def breaches(condition, *flags, exits):
    report = json.loads(dumpview("check", "--json", "a.h5", "--require", condition, *flags, exits=exits).stdout)
    return [finding for finding in report["findings"] if finding["code"] == "data.required"]

for name in ["v", "virtual"]:
    for condition, holds in [("{}<2", v < 2), ("abs({})<=2.5", abs(v) <= 2.5), ("{}[2]>-1", v[:, 2] > -1), ("abs({}[1])>0.01", abs(v[:, 1]) > 0.01)]:
        for flags in [[], ["--deep"]]:
            [finding] = breaches(condition.format(name), *flags, exits=1)
            assert f"{(~holds).sum()} values" in finding["message"] and finding["arrays"] == ["/" + name], finding
    assert breaches(f"abs({name})<9", exits=0) == []
row = int(v[:, 0].argmax())
[finding] = breaches(f"v[0]<{v[row, 0]}", exits=1)
assert f"at [{row}, 0]" in finding["message"] and finding["severity"] == "error"
assert np.fromfile("a.h5", "f8", 1, offset=finding["offset"]) == v[row, 0]

for condition in ["tenth<=0.1", f"id>{2**63}", "holed[0]>0", "a/rho!=0", "step1/p>0"]:
    assert breaches(condition, exits=0) == [], condition
for condition, words in [(f"id!={2**63 + 2}", "1 value"), ("holed>0", "[0, 1]"), ("a/rho>0", "[1]"), ("p>0", "/step2/p"), ("*/p>0", "/step2/p")]:
    [finding] = breaches(condition, exits=1)
    assert words in finding["message"], (condition, finding)
for condition, words in [("rho>0", "ambiguous"), ("V>0", "did you mean"), ("v[3]>0", "no component 3"), ("id[0]>0", "no components"), ("name>0", "plain numbers")]:
    done = dumpview("check", "a.h5", "--require", condition, exits=2)
    assert words in done.stderr and ": ok" not in done.stdout, done
"#,
    );
}

#[test]
fn a_condition_may_name_an_array_of_one_part_and_a_mistyped_one_moves_nothing() {
    python(
        "h5py",
        &[],
        r#"
import os
for step in range(3):
    os.makedirs(f"run/step_{step}")
    for name, array in [("fields", "rho"), ("particles", "x")]:
        with h5py.File(f"run/step_{step}/{name}.h5", "w") as file:
            file[array], file.attrs["time"] = [1.5 - step, 7], step
for flags in [[], ["--quick"]]:
    done = dumpview("latest", "run", "--require", "rho>0", *flags)
    assert done.stdout == "run/step_1\n" and "rho>0" in done.stderr, done
dumpview("latest", "run", "--require", "x>5", exits=1)
assert "no array `rh`" in dumpview("latest", "run", "--require", "rh>0", "--set-aside", exits=2).stderr
assert sorted(os.listdir("run")) == ["step_0", "step_1", "step_2"]
assert "2 ok, 1 damaged" in dumpview("check", "run", "--require", "rho>0", exits=1).stdout
"#,
    );
}

#[test]
fn a_breach_names_its_particle_and_a_mistake_is_pointed_at() {
    let dump = sample("sph_dust.sham");
    let checked = Checked::of(&dumpview!("check", "--json", dump, "--require", "xyz[0]<=0"));
    let message = checked.is("damaged").finding("data.required")["message"].to_string();
    assert!(message.contains("of patch") && message.contains("part_id"), "{message}");
    dumpview!("latest", dump, "--require", "hpart=>0").exits(2).tells("  hpart=>0\n       ^");
}
