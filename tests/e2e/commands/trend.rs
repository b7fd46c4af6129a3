//! `trend` on made-up runs whose onsets are known, and its totals against NumPy's.

use crate::dumpview;
use crate::support::python::python;
use crate::support::{Scratch, corpus, read, sample};

/// Runs of a wave with noise on it, to which `spoil` does what it likes at each step.
const RUNS: &str = r#"
import os, csv as csv_module, io

def fields(seed, step, spoil=lambda step, rho, v: None):
    random = np.random.default_rng([seed, step])
    x = np.linspace(0, 2 * np.pi, 24 * 20, endpoint=False).reshape(24, 20)
    noise = random.normal(0, 0.01, x.shape)
    rho = 1 + 0.2 * np.sin(x + 0.3 * step) + noise - noise.mean()
    v = random.normal(0, 1 + 0.1 * np.sin(0.4 * step + seed), (400, 3))
    spoil(step, rho, v)
    return {"rho": rho, "v": v, "id": random.permutation(400)}

def write_run(name, seed, spoil=lambda step, rho, v: None, steps=24):
    os.mkdir(name)
    for step in range(steps):
        with h5py.File(f"{name}/chk_{10 * step:04}.h5", "w") as file:
            file.attrs.update(time=0.5 * step, step=10 * step)
            for key, values in fields(seed, step, spoil).items():
                file.create_dataset(key, data=values, chunks=(7, 3) if seed % 2 and key != "id" else None)
    return name

def trend(*words):
    return [json.loads(line) for line in dumpview("trend", "--json", *words).stdout.splitlines()]

def events(points):
    return [(position, event) for position, point in enumerate(points) for event in point["events"]]

def unstable(onset, rate, row):
    def spoil(step, rho, v):
        if step >= onset:
            v[row, 1] = (-1) ** (step * row) * 3 * rate ** (step - onset)
    return spoil
"#;

fn with_runs(script: &str) {
    python("h5py", &[], &format!("{RUNS}{script}"));
}

#[test]
fn a_local_instability_is_found_near_its_onset_and_at_its_place() {
    with_runs(
        r#"
for seed, (onset, rate) in enumerate([(6, 7.0), (9, 2.0), (12, 1.5), (15, 3.0), (21, 10.0), (5, 1.4)]):
    row = 17 + 31 * seed
    found = events(trend(write_run(f"run{seed}", seed, unstable(onset, rate, row))))
    position, event = found[0]
    assert len(found) == 1 and onset <= position <= onset + 3, (seed, found)
    assert (event["array"], event["index"], event["kind"]) == ("/v", [row, 1], "growth"), (seed, event)
"#,
    );
}

#[test]
fn a_leak_is_found_near_its_onset_and_a_steady_run_has_no_departure() {
    with_runs(
        r#"
for seed, (onset, share) in enumerate([(5, 1e-3), (12, 1e-5), (20, 1e-2)]):
    def leak(step, rho, v):
        rho *= (1 - share) ** max(0, step - onset + 1)
    position, event = events(trend(write_run(f"leak{seed}", seed, leak)))[0]
    assert (position, event["array"], event["kind"]) == (onset, "/rho", "drift"), (seed, position, event)
for seed in range(8):
    assert events(trend(write_run(f"steady{seed}", seed))) == [], seed
assert "No departure" in dumpview("trend", "steady0").stdout
"#,
    );
}

#[test]
fn a_dying_run_is_told_in_order_on_one_screen_and_require_goes_back_before_it() {
    with_runs(
        r#"
def dying(step, rho, v):
    unstable(14, 7.0, 40)(step, rho, v)
    if step >= 19:
        rho[3, 4] = -0.1
    if step >= 22:
        v[41, 2] = np.nan
points = trend(write_run("run", 1, dying))
found = [(at, event["kind"], event["array"], event["index"]) for at, event in events(points)]
assert found[0][1:] == ("growth", "/v", [40, 1]) and found[0][0] in (14, 15), found
assert (19, "sign", "/rho", [3, 4]) in found and found[-1] == (22, "nan", "/v", [41, 2]), found
assert [point["verdict"] for point in points[21:]] == ["ok", "suspect", "suspect"]
assert [(point["path"], point["step"], point["time"]) for point in points[:2]] == [
    ("run/chk_0000.h5", 0, 0), ("run/chk_0010.h5", 10, 0.5)]

v, stated = fields(1, 23, dying)["v"], points[23]["arrays"]["/v"]
alone = json.loads(dumpview("stats", "--json", "run/chk_0230.h5", "v").stdout)
assert all(stated[key] == value for key, value in alone.items() if key != "file"), (stated, alone)
for component, own in enumerate(stated["components"]):
    assert own["max_index"] == [np.nanargmax(v[:, component]), component]
    assert own["min"] == np.nanmin(v[:, component]) and np.isclose(own["mean"], np.nanmean(v[:, component]))

text = dumpview("trend", "run").stdout
assert len(text.splitlines()) <= 24 and "at [40, 1]" in text and "█!!" in text, text
rows = list(csv_module.DictReader(io.StringIO(dumpview("trend", "run", "--csv", "-a", "rho").stdout)))
assert [float(row["min"]) for row in rows] == [point["arrays"]["/rho"]["min"] for point in points]
assert rows[20]["min_index"] == "3 4"
quick = trend("run", "--quick", "--array", "v")
assert [point["arrays"] for point in quick] == [{"/v": point["arrays"]["/v"]} for point in points]
assert "did you mean /rho?" in dumpview("trend", "run", "-a", "RHO", exits=2).stderr

assert dumpview("latest", "run").stdout == "run/chk_0210.h5\n"
assert dumpview("latest", "run", "--require", "rho>0").stdout == "run/chk_0180.h5\n"
assert dumpview("latest", "run", "--require", "rho>0", "--require", "abs(v[1])<10").stdout == "run/chk_0140.h5\n"
"#,
    );
}

#[test]
fn parts_masters_iterations_and_rows_are_followed_like_plain_files() {
    with_runs(
        r#"
spoil, steps = unstable(7, 9.0, 310), range(12)
for folder in ["parts", "masters", "renamed"]:
    os.mkdir(folder)
with h5py.File("groups.h5", "w") as groups, h5py.File("pmd.h5", "w") as pmd, h5py.File("set_s1.h5", "w") as rows:
    pmd.attrs.update({"openPMD": np.bytes_("1.1.0"), "basePath": np.bytes_("/data/%T/"),
                      "iterationEncoding": np.bytes_("groupBased"), "iterationFormat": np.bytes_("/data/%T/")})
    rows.attrs.update(handler_name="set", writes=len(steps))
    rows["scales/sim_time"], rows["scales/iteration"] = 0.5 * np.array(steps), np.array(steps)
    rows.create_dataset("tasks/v", data=[fields(2, step, spoil)["v"] for step in steps], chunks=(5, 90, 2))
    for step in steps:
        v = fields(2, step, spoil)["v"]
        groups[f"Step#{step}/v"] = pmd[f"data/{step}/v"] = v
        groups[f"Step#{step}"].attrs["time"] = pmd[f"data/{step}"].attrs["time"] = 0.5 * step
        virtual = h5py.VirtualLayout(v.shape, v.dtype)
        for part in range(2):
            for name in [f"parts/dump-{step}-{part}.h5", f"masters/source-{step}-{part}.h5"]:
                with h5py.File(name, "w") as file:
                    file["v"], file.attrs["time"] = v[200 * part:][:200], 0.5 * step
            virtual[200 * part:200 * part + 200] = h5py.VirtualSource(f"source-{step}-{part}.h5", "v", (200, 3))
        with h5py.File(f"masters/chk_{step}.h5", "w") as file:
            file.attrs["time"] = 0.5 * step
            file.create_virtual_dataset("v", virtual)
        with h5py.File(f"renamed/chk_{step}.h5", "w") as file:
            file[f"state{step}/v"], file.attrs["time"] = v, 0.5 * step

for words, array, index in [
    (["parts", "--pattern", "dump-{number}-{part}.h5"], "/v", [110, 1]),
    (["masters"], "/v", [310, 1]),
    (["renamed"], "/state8/v", [310, 1]),
    (["groups.h5"], "/Step#8/v", [310, 1]),
    (["pmd.h5"], "/data/8/v", [310, 1]),
    (["set_s1.h5"], "/tasks/v", [8, 310, 1]),
]:
    points = trend(*words)
    assert [point["time"] for point in points] == [0.5 * step for step in steps], (words, points)
    [(position, event)] = events(points)
    assert (position, event["array"], event["index"]) == (8, array, index), (words, position, event)
    assert points[8]["arrays"][array]["count"] == 1200 and points[8]["arrays"][array]["max"] == 27
assert events(trend("parts"))[0][1]["file"] == "parts/dump-8-1.h5"

# A lost part or a lost end is no change of the physics.
os.remove("parts/dump-3-1.h5")
os.truncate("parts/dump-5-0.h5", 3000)
points = trend("parts")
assert [at for at, _ in events(points)] == [8] and points[5]["verdict"] == "damaged", events(points)
"#,
    );
}

#[test]
fn a_shamrock_run_that_loses_mass_shows_it_in_the_total() {
    let scratch = Scratch::new();
    let dump = read(&sample("sph_4ranks.sham"));
    let key = b"\"gpart_mass\": ";
    let start = dump.windows(key.len()).position(|window| window == key).unwrap() + key.len();
    let width = dump[start..].iter().position(|&byte| byte == b',').unwrap();
    for number in 0..12 {
        let mass = 1.0 - 1e-3 * f64::from(number.max(6) - 6);
        let mut bytes = dump.clone();
        bytes[start..start + width].copy_from_slice(format!("{mass:<width$.3}").as_bytes());
        scratch.write(format!("dump_{number:04}.sham"), bytes);
    }
    let points = dumpview!("trend", "--json", scratch.dir()).exits(0).objects();
    let first = points.iter().position(|point| point["events"][0].is_object());
    assert_eq!((first, &points[0]["totals"]["mass"]), (Some(7), &1000.0.into()));
    assert!(points[7]["events"].as_array().unwrap().iter().any(|event| event["total"] == "mass"));
}

#[test]
fn the_healthy_samples_have_no_departure() {
    let recover = [0, 1, 2].map(|number| sample(&format!("recover.{number}.vlsv")));
    dumpview!("trend", sample("sedov")).exits(0).prints("4 checkpoints").prints("No departure");
    dumpview!("trend", recover[0], recover[1], recover[2]).exits(0).prints("No departure");
    dumpview!("trend", Scratch::new().dir()).exits(2).tells("there is no checkpoint");
}

/// NumPy takes the files apart by itself.
const TOTALS: &str = r#"
import glob, re, struct
import xml.etree.ElementTree as xml

def agree(path, expected):
    found = json.loads(dumpview("trend", "--json", path).stdout)["totals"]
    if "thermal_energy" in expected and "kinetic_energy" in expected:
        expected["energy"] = expected["thermal_energy"] + expected["kinetic_energy"]
    momenta = expected.pop("momenta", None)
    for axis, name in enumerate("xyz" if momenta is not None else ""):
        own = momenta[..., axis]
        assert abs(found.pop("momentum_" + name) - own.sum()) <= 1e-12 * abs(own).sum(), (path, name)
    assert found.keys() == expected.keys(), (path, found, expected)
    for name, value in expected.items():
        assert np.isclose(found[name], value, rtol=1e-12, atol=0), (path, name, found[name], value)

def shamrock(path):
    data, at, headers = open(path, "rb").read(), 0, []
    for _ in range(3):
        [length] = struct.unpack_from("<Q", data, at)
        headers.append(json.loads(data[at + 8:at + 8 + length]))
        at += 8 + length
    user, patches, table = headers
    layout, fields = patches["patchdata_layout"], {}
    at = len(data) - sum(table["bytecounts"])
    for size in table["bytecounts"]:
        [count], position = struct.unpack_from("<Q", data, at + 8), at + 8 + 8 * len(layout)
        for field in layout:
            kind, _, width = field["type"].partition("_")
            shape = (count, field["nvar"], int(width or 1))
            values = np.frombuffer(data, f"<{kind[0]}{int(kind[1:]) // 8}", np.prod(shape), position)
            fields.setdefault(field["field_name"], []).append(values.reshape(shape))
            position += -(-values.nbytes // 8) * 8
        at += size
    return user["solver_config"], {name: np.concatenate(all) for name, all in fields.items()}

def vlsv(path):
    data = open(path, "rb").read()
    arrays, attributes = {}, {}
    for element in xml.fromstring(data[struct.unpack_from("<Q", data, 8)[0]:]):
        key, get = (element.tag, element.get("name") or element.get("mesh")), element.get
        rows, width = int(get("arraysize")), int(get("vectorsize"))
        if rows:
            values = np.frombuffer(data, f"<{get('datatype')[0]}{get('datasize')}", rows * width, int(element.text))
            arrays[key], attributes[key] = values.reshape(rows, width), element.attrib
    return arrays, attributes

dumps = glob.glob(arguments[0] + "/shamrock/**/*.sham", recursive=True)
dumps = [path for path in dumps if not re.search("/(lib_|bad_|sph_old)", path)]
assert len(dumps) >= 15
for path in dumps:
    config, fields = shamrock(path)
    if "rho" in fields:
        sides = (fields["cell_max"] - fields["cell_min"]) * config["grid_coord_to_pos_fact"] / 2
        volume = sides.prod(axis=2, keepdims=True)
        names = {"mass": "rho", "energy": "rhoetot", "dust_mass": "rho_dust"}
        expected = {total: (fields[name] * volume).sum() for total, name in names.items() if name in fields}
        expected.update(count=fields["rho"].size, momenta=fields["rhovel"] * volume)
    else:
        mass, v = config["gpart_mass"], fields["vxyz"]
        expected = dict(count=len(v), mass=mass * len(v), momenta=mass * v, kinetic_energy=mass * (v ** 2).sum() / 2)
        if "isothermal" not in config["eos_config"]["eos_type"]:
            expected["thermal_energy"] = mass * fields["uint"].sum()
        if "sinks" in path:
            text = open(path, "rb").read()
            edge = re.search(rb'"sink_mass": \{\s*"data": (\[[^]]*\])', text)
            expected["sink_mass"] = sum(json.loads(edge[1]) if edge else map(float, re.findall(rb'"mass": ([^,]*),', text)))
    agree(path, expected)

files = glob.glob(arguments[0] + "/vlsv/simulated/*/*.vlsv") + glob.glob(arguments[0] + "/vlsv/public/bulk.*.vlsv")
assert len(files) >= 11
for path in files:
    arrays, attributes = vlsv(path)
    variables = {name: values.astype(float) for (tag, name), values in arrays.items() if tag == "VARIABLE"}
    parameter = lambda name: float(arrays["PARAMETER", name][0, 0])
    coarse = np.prod([parameter(axis + "cells_ini") for axis in "xyz"])
    level = np.searchsorted(np.cumsum(coarse * 8.0 ** np.arange(9)), variables["CellID"])
    volume = np.prod([parameter(axis + "max") - parameter(axis + "min") for axis in "xyz"]) / coarse / 8.0 ** level
    if "moments" in variables:
        masses, v = variables["moments"][:, :1] * volume, variables["moments"][:, 1:4]
    else:
        weights = {name: 1.67262158e-27 * weight for name, weight in [("proton", 1), ("helium", 4)] if name + "/vg_rho" in variables}
        masses = np.concatenate([weight * variables[name + "/vg_rho"] * volume for name, weight in weights.items()])
        v = np.concatenate([variables[name + "/vg_v"] for name in weights])
        if "vg_rhom" in variables:
            assert np.isclose(masses.sum(), (variables["vg_rhom"] * volume).sum(), rtol=1e-6, atol=0), path
    expected = dict(count=len(volume), mass=masses.sum(), momenta=masses * v, kinetic_energy=(masses * v ** 2).sum() / 2)
    for name, factor in [("proton/vg_ptensor_diagonal", 0.5), ("vg_pressure", 1.5), ("pressure", 0.5)]:
        if name in variables:
            expected["thermal_energy"] = factor * (variables[name] * volume).sum()
    agree(path, expected)
"#;

#[test]
fn the_totals_of_shamrock_and_vlasiator_equal_numpys_on_the_corpus() {
    let Some(corpus) = corpus("") else { return };
    python("numpy", &[&corpus], TOTALS);
}
