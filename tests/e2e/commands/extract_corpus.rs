//! What NumPy loads from extracted files, against what each format's own library read.

use crate::support::corpus;
use crate::support::python::python;

fn over_corpus(format: &str, script: &str) {
    const FILES: &str = r#"
import gzip, math, pathlib, zlib
folder = pathlib.Path(arguments[0])

def unpacked(path):
    if path.suffix != ".gz":
        return path
    pathlib.Path(path.stem).write_bytes(gzip.decompress(path.read_bytes()))
    return path.stem
"#;
    let Some(folder) = corpus(format) else { return };
    python("numpy", &[&folder], &[FILES, script].concat());
}

#[test]
fn shamrock_fields_and_patches_are_the_upstream_loaders() {
    over_corpus(
        "shamrock",
        r#"
def check(values, expected):
    assert len(values) == expected["count"]
    columns = values.reshape(-1, len(expected["min"]))
    for column, low, high, nan in zip(columns.T, expected["min"], expected["max"], expected["nan"]):
        finite = column[np.isfinite(column)]
        assert np.isnan(column).sum() == nan
        assert not len(finite) or (finite.min(), finite.max()) == (column.dtype.type(low), column.dtype.type(high))

checked = 0
for path in sorted(folder.glob("*.sham")):
    expected = json.loads(path.with_suffix(".expected.json").read_text())
    for field in expected["fields"]:
        check(extract(path, "/" + field["name"]), field)
        checked += 1
    for patch in [patch for patch in expected.get("patches", []) if patch["object_count"]][-2:]:
        name, field = next(iter(patch["fields"].items()))
        values = extract(path, "/" + name, "--block", patch["id"])
        check(values, field)
        same(values[0].ravel(), np.array(field["first_object"], values.dtype))
assert checked > 100, checked
"#,
    );
}

#[test]
fn vlsv_arrays_are_libvlsvs() {
    over_corpus(
        "vlsv",
        r#"
checked = 0
for name in ["public/bulk.amr", "public/init", "written/types", "written/empty-arrays", "simulated/sparse/recover.1"]:
    path = folder / (name + ".vlsv")
    for array in json.loads((folder / (name + ".expected.json")).read_text())["arrays"]:
        values = extract(path, "".join("/" + array[key] for key in ["tag", "mesh", "name"] if array[key]))
        assert (len(values), values.size) == (array["arraysize"], array["arraysize"] * array["vectorsize"])
        assert (values.dtype.kind, values.itemsize) == (array["datatype"][0], array["datasize"])
        assert values.tobytes() == path.read_bytes()[array["offset"]:][:values.nbytes]
        finite = values[np.isfinite(values)]
        if len(finite) and values.itemsize <= 8:
            assert (finite.min().item(), finite.max().item()) == (array["min"], array["max"]), array
        checked += 1
assert checked > 150, checked
"#,
    );
}

#[test]
fn fsgrid_rows_go_where_the_files_own_mesh_says() {
    over_corpus(
        "vlsv",
        r#"
for name, variable in [("public/bulk.amr", "fg_b"), ("public/bulk.2d", "fg_b"), ("written/restart.0000100.2026-01-01_00-00-00", "fg_PERB")]:
    path = folder / (name + ".vlsv")
    nx, ny, nz = map(int, extract(path, "/MESH_BBOX/fsgrid")[:3])
    stored = extract(path, variable)
    expected = np.empty_like(stored)
    expected[extract(path, "/MESH/fsgrid")] = stored
    expected = expected.reshape(nz, ny, nx, 3).transpose(2, 1, 0, 3)
    same(extract(path, variable, "--global"), expected)
    same(extract(path, variable, "--global", "--slice", "::-3,1:,-1,1"), expected[::-3, 1:, -1, 1])
    same(np.loadtxt(csv(path, variable, "--global").splitlines(), delimiter=",", dtype=stored.dtype), expected.reshape(-1, 3))
"#,
    );
}

#[test]
fn hdf5_datasets_have_h5pys_checksums() {
    over_corpus(
        "hdf5",
        r#"
checked = 0
for name, file in json.loads((folder / "expected.json").read_text())["files"].items():
    if "killed" in name:
        continue
    numeric = [(path, dataset) for path, dataset in file.get("datasets", {}).items()
               if "crc32" in dataset and dataset["layout"] != "virtual" and "_ex" not in name
               and dataset["type_size"] <= 8 and math.prod(dataset["shape"]) < 1 << 22]
    path = unpacked(folder / name)
    for array, dataset in numeric[::len(numeric) // 3 + 1]:
        values = extract(path, array)
        assert list(values.shape) == dataset["shape"], (name, array)
        assert zlib.crc32(values.astype(dataset["dtype"]).tobytes()) == dataset["crc32"], (name, array)
        checked += 1
assert checked > 200, checked
"#,
    );
}
