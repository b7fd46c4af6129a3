//! `stats`: places, components and several files, against NumPy.

use crate::dumpview;
use crate::support::python::python;
use crate::support::{Run, Scratch, command, read, sample};

#[test]
fn places_and_components_are_numpys_in_every_storage() {
    python(
        "h5py",
        &[],
        r#"
random = np.random.default_rng(5)
with h5py.File("a.h5", "w") as file:
    file["ties"] = random.integers(-9, 9, (3000, 3)).astype(">f4")
    file["wide"] = random.integers(2**62, 2**62 + 50, (500, 5))
    file.create_dataset("chunks", data=random.integers(0, 40, (30, 41, 3)) / 4, chunks=(7, 40, 2), compression="gzip")
    odd = random.normal(size=(50000, 3))
    odd[[49000, 123], [0, 2]], odd[777, 1] = np.nan, -np.inf
    file["odd"] = odd
    file.create_dataset("holed", (40, 4), "f8", chunks=(10, 2), fillvalue=-5)[:25, 1:] = random.random((25, 3))
    halves = h5py.VirtualLayout((6000, 3), ">f4")
    file["more"] = random.normal(0, 9, (3000, 3)).astype(">f4")
    halves[:3000], halves[3000:] = h5py.VirtualSource(file["ties"]), h5py.VirtualSource(file["more"])
    file.create_virtual_dataset("virtual", halves)

def agrees(found, values, component=None):
    def index(position):
        return [*map(int, np.unravel_index(position, values.shape))] + [component] * (component is not None)
    finite = np.ma.masked_invalid(values)
    expected = dict(count=values.size, min=finite.min(), max=finite.max(), zeros=(values == 0).sum(),
                    min_index=index(finite.argmin()), max_index=index(finite.argmax()))
    for name, flags in [("nan", np.isnan(values)), ("inf", np.isinf(values))]:
        expected.update({name: flags.sum(), name + "_index": index(flags.argmax()) if flags.any() else None})
    assert {key: found[key] for key in expected} == expected, (found, expected)
    assert np.isclose(found["mean"], finite.astype(float).mean(), rtol=1e-12)

with h5py.File("a.h5") as file:
    for flags in [[], ["--components"]]:
        printed = dumpview("stats", "--json", "a.h5", "-j", 1, *flags).stdout
        assert printed == dumpview("stats", "--json", "a.h5", "-j", 3, *flags).stdout
        assert len(printed.splitlines()) == len(file)
        for found in map(json.loads, printed.splitlines()):
            values = file[found["path"]][...]
            agrees(found, values)
            for component in range(values.shape[-1] * len(flags)):
                agrees(found["components"][component], values[..., component], component)
"#,
    );
}

#[test]
fn several_files_are_named_and_one_that_fails_stops_no_other() {
    let [first, second] = [0, 3].map(|number| sample(&format!("sedov/sedov_000000{number}.sham")));
    let found = dumpview!("stats", "--json", first, "gone.sham", second, "uint", "hpart");
    let found = found.exits(2).tells("gone.sham").objects();
    let names = found.iter().map(|it| (it["file"].as_str().unwrap(), it["path"].as_str().unwrap()));
    let [a, b] = [&first, &second].map(|path| path.to_str().unwrap());
    assert!(names.eq([(a, "/uint"), (a, "/hpart"), (b, "/uint"), (b, "/hpart")]), "{found:?}");
    dumpview!("stats", first, second, "uint").exits(0).prints(a).prints(b).prints("max at");

    let scratch = Scratch::new();
    scratch.write("uint", read(&second));
    let mut beside = command();
    beside.args(["stats", "--json", a, "uint"]).current_dir(scratch.dir());
    assert_eq!(Run::of(&mut beside).exits(0).object()["path"], "/uint");
}
