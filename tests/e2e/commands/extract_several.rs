//! `extract` of several arrays and of chosen rows, against NumPy.

use crate::dumpview;
use crate::support::python::python;
use crate::support::{corpus, read, sample};

#[test]
fn several_arrays_and_their_chosen_rows_are_numpys() {
    python(
        "h5py",
        &[],
        r#"
import io, os
random = np.random.default_rng(8)
xyz, ids = random.normal(size=(300, 3)), 2**60 + random.permutation(300)
rho = np.where(ids % 7 == 0, np.nan, random.normal(size=300)).astype(">f4")
with h5py.File("a.h5", "w") as file:
    file.create_dataset("gas/xyz", data=xyz, chunks=(37, 2), compression="gzip")
    file["gas/id"], file["gas/rho"], file["short"] = ids, rho, [1.0]
    file["pair"] = np.array([(n, b"=x") for n in range(300)], [("n", "i2"), ("s", "S2")])

def bundle(*words, exits=0):
    dumpview("extract", "a.h5", *words, "-o", "out.npz", "--force", exits=exits)
    return dict(np.load("out.npz"))

found = bundle("xyz", "/gas/rho", "gas/id", "short")
assert list(found) == ["xyz", "/gas/rho", "gas/id", "short"] and found["/gas/rho"].dtype == rho.dtype
for name, values in zip(found, [xyz, rho, ids]):
    same(found[name], values)
assert list(bundle("gas/*")) == ["gas/id", "gas/rho", "gas/xyz"]

for conditions, kept in [
    (["rho>0"], rho > 0),
    (["abs(xyz[1])<1", "rho!=0"], (abs(xyz[:, 1]) < 1) & (rho != 0)),
    (["abs(xyz)<=1"], (abs(xyz) <= 1).all(axis=1)),
    ([f"id=={2**60 + 5}"], ids == 2**60 + 5),
    (["rho>99"], rho > 99),
]:
    for text, part in [(":", np.s_[:]), ("280:20:-3", np.s_[280:20:-3])]:
        flags = [word for condition in conditions for word in ["--where", condition]] + ["--slice", text]
        found = bundle("xyz", "id", *flags)
        same(found["xyz"], xyz[part][kept[part]])
        same(found["id"], ids[part][kept[part]])
        same(extract("a.h5", "xyz", *flags), found["xyz"])
        header, *lines = dumpview("extract", "a.h5", "id", "xyz", "-o", "-", *flags).stdout.splitlines()
        assert header == "id,xyz[0],xyz[1],xyz[2]"
        assert [[int(line.split(",")[0]), *map(float, line.split(",")[1:])] for line in lines] == [
            [id, *row] for id, row in zip(found["id"].tolist(), found["xyz"].tolist())]

dumpview("extract", "a.h5", "pair", "id", "-o", "out.csv", "--slice", "2:3")
assert open("out.csv").read() == f"pair.n,pair.s,id\n2,'=x,{ids[2]}\n"
for words, complaint in [
    (["xyz", "short", "-o", "new.csv"], "same rows"),
    (["xyz", "-o", "new.npz", "--where", "short>0"], "same rows"),
    (["xyz", "-o", "new.npz", "--where", "xyz[3]>0"], "no component 3"),
    (["xyz", "-o", "new.npz", "--where", "rho>0", "--slice", "3"], "no rows"),
    (["xyz", "-o", "new.npz", "--where", "rh>0"], "did you mean /gas/rho?"),
    (["xyz", "id", "-o", "new.npy"], "holds one array"),
]:
    assert complaint in dumpview("extract", "a.h5", *words, exits=2).stderr, words
assert sorted(os.listdir()) == ["a.h5", "out.csv", "out.npy", "out.npz", "test.py"]
"#,
    );
}

#[test]
fn rows_that_cannot_be_judged_are_left_out_and_lost_values_are_masked() {
    python(
        "numpy",
        &[&sample("sph_4ranks.sham")],
        r#"
xyz, curlv = extract(arguments[0], "xyz"), extract(arguments[0], "curlv")
open("cut.sham", "wb").write(open(arguments[0], "rb").read()[:150000])
done = dumpview("extract", "cut.sham", "xyz", "curlv", "-o", "out.npz", "--where", "xyz[0]>0", exits=1)
assert "left out 264 rows" in done.stderr and "True in curlv.missing" in done.stderr, done.stderr
found, kept = np.load("out.npz"), xyz[:736, 0] > 0
same(found["xyz"], xyz[:736][kept])
lost = found["curlv.missing"]
assert lost.any() and not lost.all() and "xyz.missing" not in found
same(found["curlv"], np.where(lost, np.nan, curlv[:736][kept]))
"#,
    );
}

const ON_ITS_GRID: &str = r#"
for path in arguments:
    ids, v = extract(path, "CellID").astype(int) - 1, extract(path, "proton/vg_v")
    coarse = np.array([int(extract(path, axis + "cells_ini")[0]) for axis in "xyz"])
    finest = int(np.log2(extract(path, "/MESH_BBOX/fsgrid")[0] // coarse[0]))
    expected = np.full((*coarse << finest, 3), np.nan, v.dtype)
    for id, value in zip(ids, v):
        level = 0
        while id >= (coarse << level).prod():
            id, level = id - (coarse << level).prod(), level + 1
        side = 1 << finest - level
        expected[tuple(slice(at * side, at * side + side) for at in np.unravel_index(id, coarse << level, order="F"))] = value
    assert not np.isnan(expected).any()
    same(extract(path, "proton/vg_v", "--global"), expected)
    same(extract(path, "proton/vg_v", "--global", "--slice", "::-3,1:,-1,1"), expected[::-3, 1:, -1, 1])
    table = dumpview("extract", path, "proton/vg_v", "fg_b", "--global", "-o", "-").stdout.splitlines()
    both = np.concatenate([expected, extract(path, "fg_b", "--global")], axis=3)
    np.testing.assert_allclose(np.loadtxt(table[1:], delimiter=","), both.reshape(-1, 6), rtol=1e-7)
    dumpview("extract", path, "proton/vg_v", "fg_b", "-o", "-", exits=2)
"#;

#[test]
fn a_refined_variable_is_put_on_its_finest_grid() {
    python("numpy", &[&sample("bulk.0000000.vlsv")], ON_ITS_GRID);
}

#[test]
fn the_variables_of_the_corpus_are_put_on_their_grids() {
    let Some(public) = corpus("vlsv/public") else { return };
    python("numpy", &[&public.join("bulk.amr.vlsv"), &public.join("bulk.2d.vlsv")], ON_ITS_GRID);
}

#[test]
fn a_configuration_is_printed_as_its_text() {
    let file = sample("recover.0.vlsv");
    let listed = dumpview!("ls", "--json", file, "config_file").object();
    let [offset, length] =
        ["offset", "stored_bytes"].map(|key| listed[key].as_u64().unwrap() as usize);
    let printed = dumpview!("extract", file, "config_file", "-o", "-").exits(0).prints("[io]\n");
    assert_eq!(printed.stdout.as_bytes(), &read(&file)[offset..][..length]);
}
