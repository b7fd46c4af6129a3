"""Makes inputs for the tests of `concat` with h5py, and judges its outputs with h5py and NumPy."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import h5py
import numpy as np

CHUNK = 1 << 18


def datasets(file: h5py.File) -> dict[str, h5py.Dataset]:
    """Every dataset under its first name."""
    found: dict[str, Any] = {}
    file.visititems(found.__setitem__)
    return {name: item for name, item in found.items() if isinstance(item, h5py.Dataset)}


def plain(value: Any, file: h5py.File) -> Any:
    """A value as nested lists that compare exactly, with references as paths."""
    if isinstance(value, h5py.Reference):
        return file[value].name if value else None
    if isinstance(value, np.ndarray | np.void | tuple):
        if np.asarray(value, dtype=getattr(value, "dtype", object)).dtype.hasobject:
            return [plain(item, file) for item in cast(Any, value)]
        return repr(np.asarray(value).tolist())
    return repr(value)


def rows(dataset: h5py.Dataset) -> list[Any]:
    """The rows of a dataset whose elements point into its file."""
    return [plain(row, dataset.file) for row in dataset[...]]


def assert_joined(dataset: h5py.Dataset, parts: list[h5py.Dataset]) -> None:
    """The dataset has the rows of all parts, or else the single value of the first."""
    if not dataset.shape:
        assert plain(dataset[()], dataset.file) == plain(parts[0][()], parts[0].file), dataset.name
    elif dataset.dtype.hasobject:
        assert rows(dataset) == [row for part in parts for row in rows(part)], dataset.name
    else:
        dtype = max((part.dtype for part in parts), key=lambda dtype: dtype.itemsize)
        expected = np.concatenate([part[...] for part in parts], dtype=dtype.base)
        assert (dataset.dtype, dataset[...].shape) == (dtype, expected.shape), dataset.name
        assert dataset[...].tobytes() == expected.tobytes(), dataset.name


def assert_keys(key: h5py.Dataset, inputs: list[h5py.File]) -> None:
    """Each key is the number of the row's event among those of all inputs."""
    expected: list[int] = []
    before = 0
    for file in inputs:
        events = {value: before + row for row, value in enumerate(file["spill/evt"][...].flat)}
        expected += [events[value] for value in file[key.name.removesuffix(".seq")][...].flat]
        before += len(events)
    assert key.dtype == "<i8" and key[...].ravel().tolist() == expected, key.name


def attributes(item: h5py.HLObject) -> dict[str, Any]:
    """The type and value of each attribute."""
    return {
        name: (item.attrs.get_id(name).dtype, plain(value, item.file))
        for name, value in item.attrs.items()
    }


def assert_structure(group: h5py.Group, parts: list[h5py.Group]) -> None:
    """The group has the links of the first part, and the earliest value of each attribute."""
    for name in [".", *parts[0]]:
        link = parts[0].get(name, getlink=True) if name != "." else h5py.HardLink()
        if not isinstance(link, h5py.HardLink):
            assert repr(group.get(name, getlink=True)) == repr(link), name
            continue
        expected: dict[str, Any] = {}
        for part in reversed(parts):
            expected |= attributes(part[name])
        assert attributes(group[name]) == expected, (group.name, name)
        if name != "." and isinstance(group[name], h5py.Group):
            assert_structure(group[name], [part[name] for part in parts])


def joined(output: str, *paths: str) -> None:
    """Asserts that the output is the inputs joined, and prints how many keys it has."""
    file, inputs = h5py.File(output), [h5py.File(path) for path in paths]
    found, expected = datasets(file), datasets(inputs[0])
    keys = [found.pop(name) for name in list(found) if name.endswith(".seq")]
    assert found.keys() == expected.keys()
    for name, dataset in found.items():
        assert_joined(dataset, [part[name] for part in inputs])
    for key in keys:
        assert_keys(key, inputs)
    assert_structure(file, inputs)
    print(len(found), "datasets and", len(keys), "keys")


def same(output: str, oracle: str) -> None:
    """Asserts that two files have the same datasets, stored alike unless they are empty."""
    found, expected = datasets(h5py.File(output)), datasets(h5py.File(oracle))
    assert found.keys() == expected.keys()
    for name, wanted in expected.items():
        assert_joined(found[name], [wanted])
        for quality in ["chunks", "maxshape", "compression", "compression_opts", "shuffle"]:
            is_alike = getattr(found[name], quality) == getattr(wanted, quality)
            assert is_alike or not wanted.size, (name, quality)
    print(len(found), "datasets")


def storage(path: str) -> None:
    """Prints the chunks, level and stored bytes of each dataset."""
    for name, dataset in datasets(h5py.File(path)).items():
        print(name, dataset.chunks, dataset.compression_opts, dataset.id.get_storage_size())


def events(file: h5py.File, number: int) -> None:
    """Small tables as NOvA has them. `late` is empty in the first two files."""
    evt = np.arange(10 + number, dtype="u4") * 3 + 1
    for name, repeats in [("spill", 1), ("hits", 2), ("deep/late", int(number > 1))]:
        column = np.repeat(evt, repeats)[:, None]
        file[f"{name}/evt"] = column
        file[f"{name}/x"] = np.hstack([column + number, column / 2]).astype("f4")
    file["spill/label"] = np.array([b"x" * (1 + 40 * number)] * len(evt))[:, None]


def columns(file: h5py.File, number: int) -> None:
    """Tables of several chunks. The first file ends with a chunk, and the third is empty."""
    count = [2 * CHUNK, CHUNK + 77, 0, 70_001][number]
    values = (np.arange(count) // 3 + number)[:, None]
    stored = {"chunks": (CHUNK, 1), "maxshape": (None, 1), "compression": 6}
    file.create_dataset("hits/evt", data=values.astype("i4"), **stored)
    file.create_dataset("hits/x", data=np.sqrt(values).astype("f4"), **stored)
    file["hits/plain"] = values.astype("u1")
    file["spill/evt"] = np.unique(values).astype("u4")[:, None]


def meshes(file: h5py.File, number: int) -> None:
    """Any rank and filter, and storage that was never written."""
    random = np.random.default_rng(number)
    count = 4 + 2 * number
    cube = random.integers(0, 9, (count, 301, 131)).astype(">f8")
    file.create_dataset("a/b/c/cube", data=cube, chunks=(2, 64, 50), compression=6)
    file.create_dataset("a/b/c/shuffled", data=cube[:, :9], shuffle=True, compression="lzf")
    file.create_dataset("a/b/c/summed", data=cube[:, 0, 0], fletcher32=True)
    file["a/b/c/flat"] = np.zeros((count, 0, 3))
    for name, fill in [("sparse", 7), ("refilled", number)]:
        sparse = file.create_dataset(f"s/{name}", (3 * CHUNK,), "i2", chunks=(99,), fillvalue=fill)
        sparse[1000:1200] = number + 100
    file.create_dataset("s/never", (3 * CHUNK,), "f4")


def types(file: h5py.File, number: int) -> None:
    """Elements of every kind."""
    count, text = 3 + number, h5py.string_dtype()
    words = ["", "größe", "long " * 100_000, *map(str, range(number))]
    file["t/text"] = np.array(words, text)
    file["t/fixed"] = np.array([b"y" * (65 + 50 * (number % 2))] * count)
    file["t/bool"] = np.arange(count) % 2 == 0
    file["t/complex"] = np.arange(count) * (1 + 2j)
    file["kind"] = np.dtype([("id", "<u2"), ("v", "<f4", (3,))])
    file.create_dataset("t/record", (count,), file["kind"])["id"] = np.arange(count)
    file["t/tagged"] = np.array(list(enumerate(words)), [("n", "i1"), ("word", text)])
    lists = file.create_dataset("t/lists", (count, 2), h5py.vlen_dtype("i4"))
    for row in range(1, count):
        lists[row, 1] = np.arange(row + number)
    file["t/pointers"] = np.array([file["t/bool"].ref] * count, h5py.ref_dtype)
    file["many/text"] = np.array([f"{number} {row}" * 40 for row in range(5000)], text)
    file["version"], file["author"], file["void"] = 3, "nobody", h5py.Empty("f4")


def annotated(file: h5py.File, number: int) -> None:
    """Attributes of every kind, dimension scales and links."""
    file["g/x"], file["g/time"] = np.arange(4.0) + number, np.arange(4) + 4 * number
    file["g/time"].make_scale("time")
    file["g/x"].dims[0].attach_scale(file["g/time"])
    file["g/x"].attrs.update(unit="µm", fixed=np.bytes_("cm"), none=h5py.Empty("i4"))
    file.attrs.update(run=number, large=np.arange(20_000.0), names=["a", "bc"])
    if number == 1:
        file["g"].attrs["late"] = True
    file["z/again"], file["z/soft"] = file["g/x"], h5py.SoftLink("/g/x")
    file["z/far"] = h5py.ExternalLink("secret.h5", "/secret")


def replace(file: h5py.File, name: str, values: Any) -> None:
    """Gives a dataset other values."""
    del file[name]
    file[name] = values


def virtual(file: h5py.File) -> None:
    """Maps another file's dataset."""
    layout = h5py.VirtualLayout((11, 1), "u4")
    layout[:] = h5py.VirtualSource("0.h5", "spill/evt", (11, 1))
    file.create_virtual_dataset("mapped", layout)


def regions(file: h5py.File) -> None:
    """Refers to part of a dataset."""
    file["regions"] = np.array([file["hits/x"].regionref[:2]], h5py.regionref_dtype)


FLAWS: dict[str, Callable[[h5py.File], object]] = {
    "missing": lambda file: file.pop("hits/x"),
    "extra": lambda file: file.create_group("hits/more"),
    "kind": lambda file: replace(file, "hits/x", h5py.SoftLink("/spill/x")),
    "type": lambda file: replace(file, "hits/x", file["hits/x"][...].astype("u1")),
    "order": lambda file: replace(file, "hits/x", file["hits/x"][...].astype(">f4")),
    "width": lambda file: replace(file, "hits/x", file["hits/x"][:, :1]),
    "rows": lambda file: replace(file, "hits/x", file["hits/x"][1:]),
    "absent": lambda file: file["hits/evt"].__setitem__(5, 2),
    "twice": lambda file: file["spill/evt"].__setitem__(9, 4),
    "disorder": lambda file: file["hits/evt"].__setitem__(5, 1),
    "keyed": lambda file: file.copy("hits/evt", "hits/evt.seq"),
    "external": lambda file: file.create_dataset("raw", (4,), "u1", external=[("0.h5", 0, 4)]),
    "virtual": virtual,
    "regions": regions,
    "vast": lambda file: file.create_dataset("vast", (1 << 60,), "u1", chunks=(1,)),
}


def make(kind: str, folder: str, count: str) -> None:
    """Writes `0.h5`, `1.h5` and so on."""
    fill = {fill.__name__: fill for fill in [events, columns, meshes, types, annotated]}[kind]
    for number in range(int(count)):
        with h5py.File(Path(folder, f"{number}.h5"), "w", libver=("v108", "v110")) as file:
            fill(file, number)


def flawed(folder: str) -> None:
    """Writes the second file of `events` once with each flaw, under the flaw's name."""
    for name, flaw in FLAWS.items():
        with h5py.File(Path(folder, f"{name}.h5"), "w") as file:
            events(file, 1)
            flaw(file)


if __name__ == "__main__":
    COMMANDS: list[Callable[..., None]] = [make, flawed, joined, same, storage]
    {command.__name__: command for command in COMMANDS}[sys.argv[1]](*sys.argv[2:])
