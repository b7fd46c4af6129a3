"""Changes single bits in the metadata of small HDF5 files, and holds dumpview against libhdf5.

    bit_flips.py DUMPVIEW FOLDER old|new SEED FILES FLIPS_PER_FILE

prints one JSON object: how many bits were changed, on how many of them libhdf5 fails, and those of
them that `check --deep` calls ok.
"""

import json
import os
import random
import re
import resource
import signal
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import h5py
import numpy as np

# Every name and path has this form, so that a change to one can be told from the rest.
NAME = re.compile(rb"/?name_[0-9]{6}\0?")
FEATURES_PER_FILE = 4
SECONDS = 2
ADDRESS_SPACE = 2 << 30


class Writer:
    """Adds objects of random shapes and types to a group."""

    def __init__(self, group: Any, rng: random.Random) -> None:
        self.group = group
        self.rng = rng

    def name(self) -> str:
        return f"name_{self.rng.randrange(10**6):06}"

    def shape(self) -> tuple[int, ...]:
        return tuple(self.rng.randint(4, 7) for _ in range(self.rng.randint(1, 3)))

    def numbers(self, shape: tuple[int, ...], kinds: str = "<f8 <f4 >f8 <i4 >i2 u1 <u8") -> Any:
        values = np.arange(1, 1 + int(np.prod(shape))).reshape(shape) % 97 + 1
        return values.astype(self.rng.choice(kinds.split()))

    def dataset(self, data: Any, **options: Any) -> Any:
        times = self.rng.random() < 0.3
        return self.group.create_dataset(self.name(), data=data, track_times=times, **options)

    def either(self, data: Any, dtype: Any = None) -> None:
        """Stores values as a dataset or as an attribute."""
        if self.rng.random() < 0.6:
            self.dataset(data, dtype=dtype)
        else:
            self.group.attrs.create(self.name(), data, dtype=dtype)

    def chunked(self, unlimited: int = 0, kinds: str = "<f8 <f4 <i4", **options: Any) -> None:
        shape = self.shape()
        most = tuple(None if axis < unlimited else size for axis, size in enumerate(shape))
        chunks = tuple(self.rng.randint(3, size) for size in shape)
        self.dataset(self.numbers(shape, kinds), chunks=chunks, maxshape=most, **options)

    def low_level(self, data: Any, creation: Any) -> None:
        datatype = h5py.h5t.py_create(data.dtype)
        space = h5py.h5s.create_simple(data.shape)
        made = h5py.h5d.create(self.group.id, self.name().encode(), datatype, space, creation)
        made.write(h5py.h5s.ALL, h5py.h5s.ALL, data)

    def contiguous(self) -> None:
        self.dataset(self.numbers(self.shape()))

    def compact(self) -> None:
        creation = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
        creation.set_layout(h5py.h5d.COMPACT)
        self.low_level(self.numbers((4,)), creation)

    def allocated_early(self) -> None:
        creation = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
        creation.set_chunk((4,))
        creation.set_alloc_time(h5py.h5d.ALLOC_TIME_EARLY)
        self.low_level(self.numbers((10,)), creation)

    def single_chunk(self) -> None:
        packing = self.rng.choice([None, "gzip"])
        self.dataset(self.numbers((9,)), chunks=(9,), compression=packing)

    def growing(self) -> None:
        self.chunked(unlimited=self.rng.randint(1, 2))

    def many_chunks(self) -> None:
        self.dataset(self.numbers((70,), "<i4"), chunks=(1,))

    def deflated(self) -> None:
        self.chunked(self.rng.randint(0, 2), compression="gzip", shuffle=self.rng.random() < 0.5)

    def summed(self) -> None:
        self.chunked(fletcher32=True, shuffle=self.rng.random() < 0.5)

    def filled(self) -> None:
        chunks = self.rng.choice([None, (4,)])
        made = self.group.create_dataset(self.name(), (12,), "<f4", chunks=chunks, fillvalue=2.5)
        if self.rng.random() < 0.7:
            made[:4] = 1.5

    def scalars(self) -> None:
        self.either(self.numbers(()))
        self.either(h5py.Empty("<f4"))

    def attributes(self) -> None:
        owner = self.dataset(self.numbers((3,)), track_order=self.rng.random() < 0.3)
        for _ in range(self.rng.choice([2, 3, 10])):
            owner.attrs[self.name()] = self.numbers(self.rng.choice([(), (2,)]))

    def compound(self) -> None:
        kinds = self.rng.sample(["<f8", "<i4", "S5", "(2,)<f4", "u1", "<c8"], 3)
        dtype = np.dtype([(self.name(), kind) for kind in kinds], align=self.rng.random() < 0.5)
        self.either(np.ones(2, dtype))

    def enum(self) -> None:
        members = {self.name(): value for value in range(3)}
        self.either(np.array([0, 2, 1], "<i2"), h5py.enum_dtype(members, basetype="<i2"))
        self.either(np.array([True, False]))

    def array_type(self) -> None:
        made = self.group.create_dataset(self.name(), (2,), np.dtype("(2,3)<f4"))
        made[...] = self.numbers((2, 2, 3))

    def sequences(self) -> None:
        rows = np.empty(2, object)
        rows[:] = [self.numbers((length,), "<i4") for length in (2, 3)]
        self.either(rows, h5py.vlen_dtype("<i4"))

    def strings(self) -> None:
        self.either(np.array([b"fixed", b"width"]))
        self.either(["of any", "length at all"], h5py.string_dtype())

    def opaque(self) -> None:
        self.either(np.void(b"some bytes"))

    def references(self) -> None:
        target = self.dataset(self.numbers((6,)))
        self.either([target.ref], h5py.ref_dtype)
        self.either([target.regionref[1:4]], h5py.regionref_dtype)

    def links(self) -> None:
        target = self.dataset(self.numbers((3,)))
        self.group[self.name()] = h5py.SoftLink(target.name)
        self.group[self.name()] = target

    def committed(self) -> None:
        name = self.name()
        self.group[name] = np.dtype(self.rng.choice(["<f8", "<i4"]))
        self.dataset(self.numbers((3,)), dtype=self.group[name])
        self.group.attrs.create(self.name(), 4, dtype=self.group[name])

    def large_group(self) -> None:
        group = self.group.create_group(self.name(), track_order=self.rng.random() < 0.3)
        target = self.dataset(self.numbers((3,)))
        names = [self.name() for _ in range(self.rng.randint(10, 20))]
        for name in names:
            group[name] = target
        del group[names[3]]

    def subgroup(self) -> None:
        self.group.create_group(self.name())
        self.group = self.group.create_group(self.name(), track_order=self.rng.random() < 0.3)
        self.contiguous()


FEATURES: list[Callable[[Writer], None]] = [
    Writer.contiguous,
    Writer.compact,
    Writer.chunked,
    Writer.allocated_early,
    Writer.single_chunk,
    Writer.growing,
    Writer.many_chunks,
    Writer.deflated,
    Writer.summed,
    Writer.filled,
    Writer.scalars,
    Writer.attributes,
    Writer.compound,
    Writer.enum,
    Writer.array_type,
    Writer.sequences,
    Writer.strings,
    Writer.opaque,
    Writer.references,
    Writer.links,
    Writer.committed,
    Writer.large_group,
    Writer.subgroup,
]


def write(path: Path, is_new: bool, rng: random.Random) -> None:
    with h5py.File(path, "w", libver="latest" if is_new else "earliest") as file:
        writer = Writer(file, rng)
        for feature in rng.sample(FEATURES, FEATURES_PER_FILE):
            feature(writer)


def metadata_bytes(path: Path) -> list[int]:
    """The bytes outside names and datasets' values, less the long runs of zeros held in reserve."""
    content = path.read_bytes()
    is_set = np.frombuffer(content, np.uint8) != 0
    chosen = np.convolve(is_set, np.ones(17), "same") > 0

    def leave_out(start: int, size: int) -> None:
        chosen[start : start + size] = False

    def leave_out_values(_: str, item: Any) -> None:
        if isinstance(item, h5py.Dataset) and item.chunks:
            item.id.chunk_iter(lambda chunk: leave_out(chunk.byte_offset, chunk.size))
        elif isinstance(item, h5py.Dataset) and item.id.get_offset():
            leave_out(item.id.get_offset(), item.id.get_storage_size())

    with h5py.File(path) as file:
        file.visititems(leave_out_values)
    for name in NAME.finditer(content):
        leave_out(name.start(), len(name[0]))
    return [int(at) for at in np.flatnonzero(chosen)]


def read_all(item: Any, seen: set[Any]) -> None:
    """Soft links and references are read but not followed, as they may dangle in a sound file."""
    if item.id in seen:
        return
    seen.add(item.id)
    h5py.h5o.get_info(item.id)
    for name in item.attrs:
        item.attrs[name]
    if isinstance(item, h5py.Dataset):
        item.id.get_create_plist()
        item[()]
    elif isinstance(item, h5py.Group):
        for name in item:
            if isinstance(item.get(name, getlink=True), h5py.HardLink):
                read_all(item[name], seen)


def failure_of_libhdf5(path: Path) -> str:
    """Why libhdf5 cannot read all of a file, or nothing. It may crash or hang, so a child tries."""
    source, sink = os.pipe()
    child = os.fork()
    if child == 0:
        try:
            resource.setrlimit(resource.RLIMIT_CPU, (SECONDS, SECONDS))
            resource.setrlimit(resource.RLIMIT_AS, (ADDRESS_SPACE, ADDRESS_SPACE))
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            signal.alarm(30 * SECONDS)
            os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
            read_all(h5py.File(path), set())
        except Exception as error:  # noqa: BLE001
            os.write(sink, ascii(error)[:300].encode())
        finally:
            os._exit(0)
    os.close(sink)
    with os.fdopen(source) as pipe:
        complaint = pipe.read()
    status = os.waitpid(child, 0)[1]
    return f"signal {os.WTERMSIG(status)}" if os.WIFSIGNALED(status) else complaint


def verdicts(dumpview: str, paths: list[Path]) -> list[str]:
    command = [dumpview, "check", "--deep", "--json", "-j", "1", *map(str, paths)]
    output = subprocess.run(command, capture_output=True, text=True, check=False).stdout
    reports = [json.loads(line) for line in output.split("\n") if line]
    by_path = {report["path"]: report["verdict"] for report in reports if "verdict" in report}
    return [by_path[str(path)] for path in paths]


def flipped(healthy: Path, bits: list[int]) -> list[Path]:
    """A copy for each bit, named without digits so that the copies form no series."""
    paths = []
    for bit in bits:
        content = bytearray(healthy.read_bytes())
        content[bit // 8] ^= 1 << bit % 8
        letters = str(bit).translate(str.maketrans("0123456789", "abcdefghij"))
        paths.append(healthy.with_name(f"flip-{letters}.h5"))
        paths[-1].write_bytes(content)
    return paths


def main() -> None:
    dumpview, folder, form = sys.argv[1:4]
    seed, files, flips = map(int, sys.argv[4:])
    healthy = Path(folder) / "healthy.h5"
    failures = 0
    missed = []
    for number in range(files):
        rng = random.Random(f"{seed} {number}")
        write(healthy, form == "new", rng)
        bits = [8 * at + rng.randrange(8) for at in rng.sample(metadata_bytes(healthy), flips)]
        paths = flipped(healthy, bits)
        of_healthy, *of_flipped = verdicts(dumpview, [healthy, *paths])
        assert (of_healthy, failure_of_libhdf5(healthy)) == ("ok", ""), f"file {number}"
        for bit, path, verdict in zip(bits, paths, of_flipped, strict=True):
            failure = failure_of_libhdf5(path)
            failures += bool(failure)
            if failure and verdict == "ok":
                missed.append(f"file {number}, byte {bit // 8}, bit {bit % 8}: {failure}")
            path.unlink()
    print(json.dumps({"flips": files * flips, "failures": failures, "missed": missed}))


if __name__ == "__main__":
    main()
