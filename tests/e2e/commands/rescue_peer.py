"""Makes files for the tests of `rescue` with h5py, and judges its results with h5py and NumPy."""

import json
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, cast

import h5py
import numpy as np
from numpy.typing import NDArray

MARK = "dumpview_rescue"
USER_BLOCK = b"user block"
SECRET = b"content of another file"


def make_fields(file: h5py.File) -> None:
    """Numbers that are nowhere zero, in every kind of storage."""
    random = np.random.default_rng(1)
    file.attrs["time"] = 2.5
    shape = (90, 200)
    options: dict[str, dict[str, Any]] = {
        "deflated": {"chunks": (16, 64), "compression": "gzip", "shuffle": True},
        "lzf": {"chunks": (32, 32), "compression": "lzf", "fletcher32": True},
        "growing": {"chunks": (10, 50), "maxshape": (None, 200), "fillvalue": -1.0},
        "counts": {"dtype": ">i4"},
        "plain": {},
    }
    made = [
        file.create_dataset(f"step/{n}", shape, **{"dtype": "f8", **o}) for n, o in options.items()
    ]
    for dataset in made:
        dataset.attrs["unit"] = "m"
    for dataset in made:
        dataset[...] = random.integers(1 << 24, 1 << 30, shape) + random.random(shape)


def make_kinds(file: h5py.File) -> None:
    """Every kind of object, link, type and storage, and then a dataset to cut."""
    text, ragged = h5py.string_dtype(), h5py.vlen_dtype("i2")
    group = file.create_group("ordered", track_order=True)
    for name in "zebra", "größe", "apple":
        group[name] = group.attrs[name] = len(name)
    group["loop"] = file["/"]
    file["twin"] = group["apple"]
    file["soft"], file["dangling"] = h5py.SoftLink("/ordered"), h5py.SoftLink("/nowhere")
    file["named"] = np.dtype([("a", "u1"), ("b", ">f4", (2, 3))])
    file["named"].attrs["note"] = "a type"
    file.create_dataset("typed", data=np.ones(3, file["named"].dtype), dtype=file["named"])
    file["enum"] = np.array([0, 7], h5py.enum_dtype({"off": 0, "on": 7}, "i1"))
    file["complex"], file["opaque"] = np.arange(3) * 1j, np.void(b"\0raw")
    file["fixed"], file["null"] = np.array([b"ab", b"c"]), h5py.Empty("f4")
    file.create_dataset("unwritten", (4, 4), "i2", fillvalue=9)
    file.create_dataset("sparse", (99,), "f4", chunks=(10,))[20:35] = 1
    file.create_dataset("scaled", data=np.arange(99) % 7, chunks=(40,), scaleoffset=0, fillvalue=3)
    roomy, space = h5py.h5p.create(h5py.h5p.DATASET_CREATE), h5py.h5s.create_simple((0,), (5,))
    roomy.set_chunk((8,))
    h5py.h5d.create(file.id, b"grown", h5py.h5t.STD_I16LE, space, roomy).set_extent((3,))
    file["grown"][...] = 1, 2, 3
    compact = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    compact.set_layout(h5py.h5d.COMPACT)
    file.create_dataset("compact", data=np.arange(5), dcpl=compact)
    words = np.array([[f"é{row}" * column for column in range(5)] for row in range(7)], object)
    file.create_dataset("words", data=words, dtype=text, chunks=(3, 2), compression="gzip")
    file.create_dataset("defaulted", (3,), text, fillvalue="none")[1] = "one"
    table = np.dtype([("id", "u1"), ("name", text), ("hits", ragged), ("to", h5py.ref_dtype)])
    rows = [(n, "x" * n, np.arange(n, dtype="i2"), file["enum"].ref) for n in (1, 2, 3)]
    file["table"] = np.array(rows, table)
    regions = [
        file["words"].regionref[1:6:2, 2:4],
        file["sparse"].regionref[np.arange(99) % 9 == 0],
    ]
    file.create_dataset("regions", data=regions, dtype=h5py.regionref_dtype)
    file["enum"].make_scale("switch")
    file["fixed"].dims[0].attach_scale(file["enum"])
    file.attrs.update({"root": file.ref, "nothing": h5py.Empty("i4"), "words": ["a", "", "b"]})

    Path("other.raw").write_bytes(b"..." + SECRET)
    with h5py.File("other.h5", "w") as other:
        other["secret"] = np.frombuffer(SECRET, "u1")
    file["outside"] = h5py.ExternalLink("other.h5", "/secret")
    file.create_dataset("external", (len(SECRET),), "u1", external=[("other.raw", 3, len(SECRET))])
    layout = h5py.VirtualLayout((3, len(SECRET)), "u1")
    source = h5py.VirtualSource("other.h5", "secret", (len(SECRET),))
    layout[0], layout[2, :8:2] = source, source[3:7]
    file.create_virtual_dataset("virtual", layout, fillvalue=1)
    last = file.create_dataset("last", (9000,), "f8")
    file.flush()
    last[...] = np.arange(9000) + 0.1


def make_strings(file: h5py.File) -> None:
    """Strings of 200 bytes, each of which repeats its index."""
    names = file.create_dataset("names", (600,), h5py.string_dtype())
    names[...] = [f"{number:04}" * 50 for number in range(600)]


def make_late(file: h5py.File) -> None:
    """Attributes written last, which in the oldest format move their groups' messages to the end."""
    file["group/values"] = np.arange(9000) + 0.1
    file.flush()
    file["tail"] = np.arange(9000) + 0.1
    for name in "/", "group":
        file[name].attrs["notes"] = np.arange(999)


def make_live(file: h5py.File) -> None:
    """Also `in.h5`, as a writer in SWMR mode leaves it: flagged, with chunks past its end."""
    rows = file.create_dataset("rows", (0,), "f8", maxshape=(None,), chunks=(500,))
    file.swmr_mode = True
    superblock = Path("healthy.h5").read_bytes()[: 512 + 48]
    rows.resize((4000,))
    rows[...] = np.arange(4000) + 0.1
    file.flush()
    rest = Path("healthy.h5").read_bytes()[len(superblock) :]
    Path("in.h5").write_bytes(USER_BLOCK + superblock[len(USER_BLOCK) :] + rest)


def make(kind: str, version: str) -> None:
    """Writes `healthy.h5` in the oldest or the newest format, after a user block."""
    with h5py.File("healthy.h5", "w", libver=(version, "latest"), userblock_size=512) as file:
        makers = [make_fields, make_kinds, make_strings, make_late, make_live]
        {maker.__name__: maker for maker in makers}[f"make_{kind}"](file)
    with Path("healthy.h5").open("r+b") as raw:
        raw.write(USER_BLOCK)


def plain(value: Any, file: h5py.File) -> Any:
    """A value as nested lists that compare exactly, with references as what they lead to."""
    if isinstance(value, h5py.Reference):
        if isinstance(value, h5py.RegionReference) and value:
            return plain(file[value][value], file)
        return (type(file[value]), getattr(file[value], "shape", None)) if value else None
    if isinstance(value, np.ndarray | np.generic):
        if value.dtype.names or value.dtype.hasobject:
            return [plain(part, file) for part in cast(Any, value)]
        return (value.shape, value.tobytes())
    return repr(value)


class Judge:
    """Holds a result against the healthy file and the account of its rescue."""

    def __init__(self, healthy: h5py.File, result: h5py.File, account: dict[str, Any]) -> None:
        self.healthy, self.result, self.losses = healthy, result, account["lost"]
        self.seen: dict[Any, Any] = {}
        self.kept = self.lost = 0

    def told(self, *phrases: str) -> bool:
        """Whether some loss has any of the phrases, apart from punctuation."""
        said = [f" {loss['what']} ".replace(":", " ").replace(",", " ") for loss in self.losses]
        return any(f" {phrase} " in what for what in said for phrase in phrases)

    def mask(self, path: str, shape: tuple[int, ...]) -> NDArray[np.bool_]:
        """The elements that the account calls lost."""
        mask = np.zeros(shape, bool)
        for loss in (loss for loss in self.losses if path in loss["arrays"]):
            for box in loss["ranges"]:
                mask[
                    tuple(
                        slice(at, at + n) for at, n in zip(box["start"], box["extent"], strict=True)
                    )
                ] = True
        return mask

    def compare(self, old: Any, new: Any, path: str) -> Iterator[tuple[str, h5py.Dataset]]:
        """Compares two objects and all below them, and yields the healthy datasets on the way."""
        if self.seen.get(old.id) is not None:
            assert self.seen[old.id] == new.id, f"{path} is no hard link any more"
            return
        self.seen[old.id] = new.id
        assert type(old) is type(new), path
        self.compare_attributes(old, new, path)
        if isinstance(old, h5py.Group):
            yield from self.compare_members(old, new, path)
            return
        assert old.dtype == new.dtype, path
        if isinstance(old, h5py.Dataset):
            self.compare_values(old, new, path)
            yield path, old

    def compare_attributes(self, old: Any, new: Any, path: str) -> None:
        """Each attribute is the same, or its loss is told."""
        assert set(new.attrs) <= {*old.attrs, MARK}, path
        for name in old.attrs:
            if name in new.attrs and not self.told(f"{path}@{name}"):
                assert old.attrs.get_id(name).dtype == new.attrs.get_id(name).dtype, (path, name)
                found = plain(new.attrs[name], self.result)
                assert found == plain(old.attrs[name], self.healthy), (path, name)
            else:
                assert self.told(f"{path}@{name}", f"attributes of {path}"), (path, name)

    def compare_members(
        self, old: h5py.Group, new: h5py.Group, path: str
    ) -> Iterator[tuple[str, h5py.Dataset]]:
        """Each link is the same, or its loss is told."""
        if old.id.get_create_plist().get_link_creation_order() and len(old) == len(new):
            assert list(old) == list(new), path
        for name in sorted(old, key=str.encode):
            below, link = f"{path.rstrip('/')}/{name}", old.get(name, getlink=True)
            twin = new.get(name, getlink=True)
            if twin is None:
                is_known = isinstance(link, h5py.HardLink) and old[name].id in self.seen
                assert is_known or self.told(below, f"members of {path}", f"`{name}`"), below
                if isinstance(link, h5py.HardLink):
                    self.seen.setdefault(old[name].id, None)
            elif isinstance(link, h5py.HardLink):
                yield from self.compare(old[name], new[name], below)
            else:
                assert repr(twin) == repr(link), below

    def compare_values(self, old: h5py.Dataset, new: h5py.Dataset, path: str) -> None:
        """Kept values are exact, and lost ones read as the account says."""
        assert (old.shape, old.external, old.is_virtual) == (
            new.shape,
            new.external,
            new.is_virtual,
        ), path
        assert old.id.get_type().committed() == new.id.get_type().committed(), path
        if old.shape is None:
            return
        mask = self.mask(path, old.shape)
        if old.chunks and not old.dtype.hasobject and not mask.all():
            storing = ["chunks", "maxshape", "compression", "shuffle", "fletcher32", "scaleoffset"]
            assert all(getattr(old, it) == getattr(new, it) for it in storing), path
        expected, found = np.asarray(old[...]), np.asarray(new[...])
        assert plain(found[~mask], self.result) == plain(expected[~mask], self.healthy), path
        self.kept, self.lost = self.kept + int((~mask).sum()), self.lost + int(mask.sum())
        if self.told(f"{path}  which read as NaN"):
            assert np.isnan(found[mask]).all(), path
        elif self.told(f"{path}  which read as zeros"):
            assert not any(found[mask].tobytes()), path
        elif self.told(f"{path}  which read as its fill value"):
            assert plain(found[mask], self.result) == plain(
                np.full_like(found[mask], old.fillvalue), self.healthy
            ), path
        elif old.dtype == object:
            assert not any(
                np.size(item) and item is not None and np.any(item) for item in found[mask]
            ), path


def stored_in(dataset: h5py.Dataset, start: int, end: int) -> NDArray[np.bool_]:
    """The elements that have bytes in a range, or whose filtered chunk has."""
    mask, size = np.zeros(dataset.shape, bool), dataset.dtype.itemsize

    def hit(offset: int, shape: tuple[int, ...]) -> NDArray[np.bool_]:
        firsts = offset + size * np.arange(np.prod(shape, dtype=int)).reshape(shape)
        return np.asarray((firsts < end) & (start < firsts + size))

    if dataset.chunks:
        for chunk in map(dataset.id.get_chunk_info, range(dataset.id.get_num_chunks())):
            corner = zip(chunk.chunk_offset, dataset.chunks, strict=True)
            region = mask[tuple(slice(at, at + n) for at, n in corner)]
            if dataset.id.get_create_plist().get_nfilters() or dataset.dtype.hasobject:
                region[...] = chunk.byte_offset < end and start < chunk.byte_offset + chunk.size
            else:
                region[...] = hit(chunk.byte_offset, dataset.chunks)[tuple(map(slice, region.shape))]
        return mask
    return hit(dataset.id.get_offset(), mask.shape)


def judge(*damaged: str) -> None:
    """Judges `out.h5`. Given the range of the damage, just what was stored there must be lost."""
    account = json.loads(Path("account.json").read_text())
    with h5py.File("healthy.h5") as healthy, h5py.File("out.h5") as result:
        judging = Judge(healthy, result, account)
        datasets = list(judging.compare(healthy["/"], result["/"], "/"))
        for path, dataset in datasets if damaged else []:
            expected = stored_in(dataset, *map(int, damaged))
            assert (judging.mask(path, dataset.shape) == expected).all(), path
        block = healthy.userblock_size
        assert Path("out.h5").read_bytes()[:block] == Path("healthy.h5").read_bytes()[:block]
    assert SECRET not in Path("out.h5").read_bytes()
    print(f"{len(datasets)} datasets, {judging.kept} values kept, {judging.lost} lost")


def flushed() -> None:
    """`out.h5` has what the killed writers of the corpus flushed, and opens for writing."""
    with h5py.File("out.h5", "r+") as result:
        assert list(result) == ["step0"]
        for name in "rho", "vel":
            assert (result["step0"][name][...] == np.arange(1, 12001)).all()


if __name__ == "__main__":
    COMMANDS: list[Callable[..., None]] = [make, judge, flushed]
    {command.__name__: command for command in COMMANDS}[sys.argv[1]](*sys.argv[2:])
