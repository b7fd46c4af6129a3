//! `dumpview diff` of HDF5 files, against NumPy's answer.

use crate::dumpview;
use crate::support::corpus;
use crate::support::python::{python, written_by_h5py};

#[test]
fn filters_are_not_content_but_one_that_cannot_be_undone_is_never_the_same() {
    let Some(folder) = corpus("hdf5/written") else { return };
    let file = |filter| folder.join(format!("filter_{filter}.h5"));
    for filter in ["zstd", "shuffle", "bzip2", "lzf", "blosc2"] {
        dumpview!("diff", file("gzip"), file(filter)).exits(0).prints("10,096 values");
    }
    let Some(made) = written_by_h5py(
        "d = h5py.File('sz.h5', 'w').create_dataset('a', (4,), 'f8', compression=32017, allow_unknown_filter=True)\n\
         d.id.write_direct_chunk((0,), b'packed')",
    ) else {
        return;
    };
    dumpview!("diff", made.path("sz.h5"), made.path("sz.h5")).exits(3).prints("is not supported");
    let repacked = folder.join("format_2x_repacked_openpmd.h5");
    dumpview!("diff", folder.join("openpmd/group_based.h5"), repacked).exits(0);
}

#[test]
fn any_two_ways_of_storing_give_numpys_count_and_place() {
    python(
        "h5py",
        &[],
        r#"
random = np.random.default_rng(6)
shape = (150, 130, 40)
ways = [{}, {"chunks": (150, 1, 7)}, {"chunks": (1, 130, 40), "compression": "lzf"}, {"chunks": (64, 64, 16)}, {"chunks": (7, 9, 11)}]
for case in range(20):
    # Most of the later ones is never written.
    boxes = [np.s_[:]] if case < 10 else [np.s_[20:23, 5:8, :9], np.s_[149:, 100:, 30:]]
    arrays = []
    for side in range(2):
        fill = side if case % 3 == 0 else 0
        data = np.full(shape, fill, "<f8")
        with h5py.File(f"{side}.h5", "w") as file:
            dataset = file.create_dataset("d", shape, "<f8", fillvalue=fill, **ways[random.integers(5)])
            for box in boxes:
                dataset[box] = data[box] = 5
            for index in map(tuple, random.integers(0, shape, (3, 3))):
                dataset[index] = data[index] = 10 + random.random()
        arrays.append(data)
    gaps = abs(arrays[0] - arrays[1])
    [found] = diff("0.h5", "1.h5", exits=1)["arrays"]
    assert (found["compared"], found["differing"]) == (gaps.size, np.count_nonzero(gaps)), (case, found)
    assert found["largest"]["difference"] == gaps.max() == gaps[tuple(found["largest"]["index_a"])]
"#,
    );
}

#[test]
fn enormous_sparse_datasets_cost_only_their_chunks() {
    python(
        "h5py",
        &[],
        r#"
def write(name, chunks, fill, value):
    with h5py.File(name, "w") as file:
        file.create_dataset("huge", (1 << 30, 1 << 30), "<i4", chunks=chunks, fillvalue=fill)[1 << 29, 5] = value
    return name
a = write("a.h5", (4, 4), 0, 1)
assert diff(a, write("b.h5", (3, 100), 0, 1), exits=0)["compared"] == 1 << 60
[found] = diff(a, write("c.h5", (100, 3), 0, 9), exits=1)["arrays"]
assert (found["differing"], found["largest"]["index_a"]) == (1, [1 << 29, 5])
assert diff(a, write("d.h5", (4, 4), 2, 1), exits=1)["differing"] == (1 << 60) - 1
"#,
    );
}

#[test]
fn values_are_compared_rather_than_the_bytes_that_lead_to_them() {
    python(
        "h5py",
        &[],
        r#"
def write(name, word, colours, last_digit):
    with h5py.File(name, "w") as file:
        file["text"] = ["one", word]
        file["enum"] = np.array([0], h5py.enum_dtype(colours, "u1"))
        file["long"] = np.array([1], np.longdouble) + last_digit * np.finfo(np.longdouble).eps
        file["record"] = np.array([(1, 2.0 + last_digit / 8)], [("n", "<i4"), ("x", "<f8")])
    return name
a, b = write("a.h5", "two", {"red": 0, "blue": 1}, 0), write("b.h5", "owt", {"red": 1, "blue": 0}, 1)
diff(a, a, exits=0)
assert [array["differing"] for array in diff(a, b, exits=1)["arrays"]] == [1] * 4
diff(a, b, "record", "long", "--atol", 0.2, exits=0)
"#,
    );
}

#[test]
fn values_that_cannot_be_read_are_never_the_same() {
    python(
        "h5py",
        &[],
        r#"
with h5py.File("a.h5", "w") as file:
    file.create_dataset("outside", (4,), "<i4", external=[("raw", 0, 16)])
    file.create_dataset("broken", data=np.arange(10), chunks=(5,), compression="gzip").id.write_direct_chunk((5,), b"junk")
    file["text"] = ["lost"]
damaged = open("a.h5", "rb").read().replace(b"GCOL", b"XXXX")
open("a.h5", "wb").write(damaged)
found = {array["path"]: array["unchecked"] for array in diff("a.h5", "a.h5", exits=3)["arrays"]}
assert found == {"/broken": 5, "/outside": 4, "/text": 1}, found
assert csv("a.h5", "text", exits=1) == "<missing>\n"
"#,
    );
}

#[test]
fn openpmd_particles_are_matched_by_id_and_patches_are_not_content() {
    let Some(original) = corpus("hdf5/written/openpmd/file_000100.h5") else { return };
    python(
        "h5py, shutil",
        &[&original],
        r#"
shutil.copyfile(arguments[0], "b.h5")
order = np.random.default_rng(7).permutation(100)
with h5py.File("b.h5", "r+") as file:
    species = next(group for group in file["data/100/particles"].values() if "id" in group and len(group["id"]))
    def shuffle(name, item):
        if isinstance(item, h5py.Dataset):
            item[...] = item[()][::-1] if "particlePatches" in name else item[()][order]
    species.visititems(shuffle)
    path = species.name
assert diff(arguments[0], "b.h5", exits=0)["matched_by"] == {path: "id"}
with h5py.File("b.h5", "r+") as file:
    file[path + "/position/x"][3] += 1
[found] = diff(arguments[0], "b.h5", "--memory", "4KiB", exits=1)["arrays"]
assert (found["differing"], found["first"]["index_a"], found["first"]["index_b"]) == (1, [order[3]], [3])
"#,
    );
}

#[test]
fn the_words_shown_for_an_unreadable_value_are_ordinary_text_in_a_file() {
    python(
        "h5py",
        &[],
        r#"
with h5py.File("word.h5", "w") as file:
    file.attrs["note"] = "(unreadable)"
    file["s"] = np.array(["(unreadable)", "x"], dtype=h5py.string_dtype())
diff("word.h5", "word.h5", exits=0)
assert csv("word.h5", "s", exits=0) == "(unreadable)\nx\n"
"#,
    );
}

/// Against a join in Python. The narrow arrays take several rounds, and one is too wide to travel.
#[test]
fn many_particles_are_matched_alike_in_memory_on_disk_and_in_passes() {
    python(
        "h5py, os, collections",
        &[],
        r#"
random = np.random.default_rng(3)
names = [f"r{n}" for n in range(10)]
def write(name, ids, values):
    with h5py.File(name, "w") as file:
        file.attrs.update(openPMD=np.bytes_("1.1.0"), basePath=np.bytes_("/data/%T/"), particlesPath=np.bytes_("particles/"))
        species = file.create_group("data/0/particles/e")
        species["id"] = ids
        for record, column in zip(names, values.T):
            species.create_dataset(record, data=column, chunks=(1000,), compression="lzf")
        species["wide"] = values[:, 0].astype("S256")
        if name == "b.h5":
            species["r9"].id.write_direct_chunk((2000,), b"junk")

ids = random.integers(0, 400_000, 40_000).astype("u8") << np.uint64(24)
values = (ids[:, None] >> np.uint64(24)) + np.arange(10.0)
order = random.permutation(len(ids))[70:]
other_ids, other_values = ids[order], values[order]
other_ids[:30] += np.uint64(1)
other_values[random.integers(0, len(order), 200), random.integers(0, 9, 200)] += random.random(200)
write("a.h5", ids, values)
write("b.h5", other_ids, other_values)

free = collections.defaultdict(collections.deque)
for row, id in enumerate(other_ids):
    free[id].append(row)
a, b = np.array([(row, free[id].popleft()) for row, id in enumerate(ids) if free[id]]).T
gaps = abs(values[a] - other_values[b])
lone = [np.setdiff1d(np.arange(len(ids)), a), np.setdiff1d(np.arange(len(order)), b)]

for memory, folder, threads in [("1GiB", ".", 1), ("1MiB", ".", 3), ("2MiB", "absent", 2)]:
    os.environ["TMPDIR"] = folder
    report = diff("a.h5", "b.h5", "--memory", memory, "-j", threads, exits=1)
    assert [(rows["count"], rows["first"]) for rows in report["unmatched_rows"]] == [(len(rows), rows[0]) for rows in lone]
    assert f"{len(ids) - len(set(ids)):,} particles is not unique" in report["notes"][0], report["notes"]
    found = {array["path"].split("/")[-1]: array for array in report["arrays"]}
    for name, gap in zip(names[:9], gaps.T):
        assert (found[name]["compared"], found[name]["differing"]) == (len(a), np.count_nonzero(gap))
        for which, at in [("first", gap.nonzero()[0][0]), ("largest", gap.argmax())]:
            assert (found[name][which]["index_a"], found[name][which]["index_b"]) == ([a[at]], [b[at]])
    assert found["wide"]["differing"] == found["r0"]["differing"] and "id" not in found
    lost = np.count_nonzero(b // 1000 == 2)
    assert (found["r9"]["unchecked"], found["r9"]["differing"]) == (lost, 0)
    assert report["compared"] == 12 * len(a) - lost
"#,
    );
}

#[test]
fn more_arrays_than_are_taken_at_once_keep_their_order_and_their_values() {
    python(
        "h5py, shutil",
        &[],
        r#"
with h5py.File("a.h5", "w") as file:
    for field in range(100):
        file[f"999/{field}"] = [field, 0.5]
    for group in reversed(range(510)):
        file.copy("999", f"{group:03}")
shutil.copyfile("a.h5", "b.h5")
changed = ["/000/7", "/250/42", "/999/99"]
with h5py.File("b.h5", "r+") as file:
    for path in changed:
        file[path][1] = 200
    file["300/1"].attrs["note"] = 1
    file.move("100/5", "100/moved")
report = diff("a.h5", "b.h5", exits=1)
assert [array["path"] for array in report["arrays"]] == changed
assert (report["only_in_a"], report["only_in_b"], report["compared"]) == (["/100/5"], ["/100/moved"], 2 * 51_099)
assert report["metadata"] == [{"key": "/300/1@note", "b": 1}]

stats = [json.loads(line) for line in dumpview("stats", "--json", "b.h5").stdout.splitlines()]
paths = [array["path"] for array in stats]
assert len(paths) == 51_100 and paths == sorted(paths)
for array in stats:
    field = int(array["path"].split("/")[2].replace("moved", "5"))
    assert array["sum"] == field + (200 if array["path"] in changed else 0.5), array
"#,
    );
}
