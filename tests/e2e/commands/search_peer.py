"""Damages files that h5py wrote, and holds what the search and `--like` make of them against h5py.

    search_peer.py DUMPVIEW CORE SCENARIO [ARGUMENT...]
"""

import json
import random
import re
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

DUMPVIEW, CORE = sys.argv[1:3]
Datasets = dict[str, NDArray[Any]]
Account = dict[str, Any]


def run(program: str, *words: str | Path) -> subprocess.CompletedProcess[str]:
    """Runs either program."""
    return subprocess.run([program, *words], capture_output=True, text=True, check=False)


def datasets_of(path: str | Path) -> Datasets:
    """All datasets as h5py reads them."""
    found = {}

    def add(name: str, member: Any) -> None:
        if isinstance(member, h5py.Dataset):
            found[f"/{name}"] = member[...]

    with h5py.File(path) as file:
        file.visititems(add)
    return found


def rescue(content: bytes, *flags: str | Path, name: str = "in.h5") -> tuple[Account, Datasets]:
    """The account and the datasets of a marked result."""
    Path(name).write_bytes(content)
    done = run(CORE, "rescue", name, "-o", "out.h5", "--force", "--json", *flags)
    assert done.returncode == 1 and done.stdout, done
    return json.loads(done.stdout), datasets_of("out.h5")


def listed(content: bytes, *flags: str) -> dict[str, str | None]:
    """What `ls` lists, and how each was found."""
    Path("in.h5").write_bytes(content)
    arrays = map(json.loads, run(DUMPVIEW, "ls", "in.h5", "--json", *flags).stdout.splitlines())
    return {array["path"]: array.get("found") for array in arrays}


def write(version: str, fill: Callable[[h5py.File], object]) -> tuple[bytes, Datasets]:
    """A healthy file."""
    with h5py.File("healthy.h5", "w", libver=(version, "latest")) as file:
        fill(file)
    return Path("healthy.h5").read_bytes(), datasets_of("healthy.h5")


def without(content: bytes, signature: bytes, which: slice = slice(1), size: int = 16) -> bytes:
    """The same with zeros over the start of some structures of one kind."""
    changed = bytearray(content)
    for hit in list(re.finditer(re.escape(signature), content))[which]:
        changed[hit.start() : hit.start() + size] = bytes(size)
    assert changed != content, signature
    return bytes(changed)


def without_header(content: bytes, path: str) -> bytes:
    """The healthy file with zeros over the start of an object's header."""
    with h5py.File("healthy.h5") as file:
        start = h5py.h5o.get_info(file[path].id).addr
    return content[:start] + bytes(16) + content[start + 16 :]


def assert_same(found: Datasets, expected: Datasets) -> None:
    """The same paths with the same values."""
    assert sorted(found) == sorted(expected), sorted({*found} ^ {*expected})
    for path, values in expected.items():
        np.testing.assert_array_equal(found[path], values, path)


def members(count: int, pattern: str = "group/quantity_{}") -> Callable[[h5py.File], None]:
    """Fills a file with datasets that all differ."""

    def fill(file: h5py.File) -> None:
        for number in range(count):
            file[pattern.format(number)] = np.arange(1.5, 21) + 100 * number

    return fill


def case(path: str, count: str) -> None:
    """The values of these files were seeded with each dataset's place in the order of creation."""
    name, content = Path(path).stem, Path(path).read_bytes()
    account, found = rescue(content)
    length = {"symbol-node-lost": 20, "root-header-lost": 200}.get(name, 8)
    stream = [1 + np.random.default_rng(seed).random(length) for seed in range(600)]
    numbers = {values.tobytes(): number for number, values in enumerate(stream)}
    written = {it: numbers[values.tobytes()] for it, values in found.items()}
    assert len(set(written.values())) == int(count) == len(found), len(found)
    assert sorted(listed(content)) == sorted(found)
    assert {it for it in found if "lost+found" in it} <= {*account["arrays_in_doubt"]}
    if name == "symbol-node-lost":
        assert all(it.endswith(f"/item{number:03}") for it, number in written.items())
    elif name == "killed-after-flush":
        assert set(range(60)) <= set(written.values())
    elif name == "root-header-lost":
        assert [Path(it).name for it in found] == ["angle", "counts", "monitor"]
    last = max(written, key=written.__getitem__)
    assert run(DUMPVIEW, "extract", "in.h5", last, "-o", "one.npy").returncode == 0
    np.testing.assert_array_equal(np.load("one.npy"), found[last])
    report = run(DUMPVIEW, "check", "in.h5").stdout
    assert "note[search.found]" in report and "dumpview rescue" in report, report
    losses = [line for line in report.splitlines() if "lost: " in line]
    assert all("that the search found" in line for line in losses), report


def no_metadata(folder: str) -> None:
    """A file of raw data alone gets all else from its sibling, if that fits."""
    name = "diag_000200.h5"
    content = (Path(folder) / name).read_bytes()
    shutil.copyfile(Path(folder) / "diag_000100.h5", "diag_000100.h5")
    account, found = rescue(content, "--like", "diag_000100.h5", name=name)
    with h5py.File("diag_000100.h5") as sibling:
        offsets = {field: it.id.get_offset() for field, it in sibling["data/100/fields"].items()}
    expected = {
        f"/data/200/fields/{field}": np.frombuffer(content, "f8", 1600, offset).reshape(40, 40)
        for field, offset in offsets.items()
    }
    assert_same(found, expected)
    assert sorted(account["arrays_in_doubt"]) == sorted(expected)
    assert all(path in account["inferred"][0] for path in expected) and not account["restored"]
    assert "--like" in run(DUMPVIEW, "rescue", name, "--dry-run").stderr
    assert "--like" in run(DUMPVIEW, "check", name).stdout

    # A rank that wrote nothing.
    start = offsets["Ex"] + 3200
    holed = content[:start] + bytes(3200) + content[start + 3200 :]
    _, found = rescue(holed, "--like", "diag_000100.h5", name=name)
    lost = np.flatnonzero(np.isnan(found["/data/200/fields/Ex"]).all(axis=1))
    assert lost.tolist() == [*range(10, 20)]

    write("earliest", lambda file: file.create_dataset("rho", data=np.ones((41, 140))))
    done = run(DUMPVIEW, "rescue", name, "--like", "healthy.h5", "--dry-run")
    assert done.returncode == 2 and "does not serve as a sibling" in done.stderr, done


def names() -> None:
    """Members get their paths back, whichever structure between them and their group is lost."""
    content, expected = write("earliest", members(300))
    for signature, which in [(b"TREE\0\1", slice(1)), (b"TREE\0\0", slice(2, 3))]:
        account, found = rescue(without(content, signature, which))
        assert_same(found, expected)
        assert not account["lost"], account
    for damaged in without(content, b"SNOD", slice(9, 10)), without(content, b"HEAP", slice(1, 2)):
        assert_same(rescue(damaged)[1], expected)

    content, expected = write("latest", members(300))
    for signature in b"BTHD", b"BTIN", b"BTLF", b"FRHP", b"FHIB":
        assert_same(rescue(without(content, signature))[1], expected)
    # Only the group's header says which heap is its own.
    _, found = rescue(without_header(content, "group"))
    assert_same({f"/group/{Path(path).name}": values for path, values in found.items()}, expected)
    assert all(path.startswith("/lost+found/") for path in found)

    content, expected = write("latest", members(8))
    _, found = rescue(without_header(content, "group"))
    named = {f"/group/{Path(it).name}": values for it, values in found.items() if "quantity" in it}
    assert len(found) == 8 and named
    assert_same(named, {path: expected[path] for path in named})


def deleted() -> None:
    """What was deleted never has its old path, and is not listed unless links are lost."""
    for version, pattern, count, signatures in [
        ("earliest", "group/d{}", 6, [b"SNOD", b"TREE"]),
        ("earliest", "group/quantity_{}", 6, [b"SNOD", b"TREE"]),
        ("latest", "group/quantity_{}", 40, [b"BTHD", b"BTLF", b"FRHP"]),
    ]:
        content, _ = write(version, members(count, pattern))
        with h5py.File("healthy.h5", "r+") as file:
            del file[pattern.format(3)]
        content, expected = Path("healthy.h5").read_bytes(), datasets_of("healthy.h5")
        for signature in signatures:
            account, found = rescue(without(content, signature, slice(-1, None)))
            strays = {it: found.pop(it) for it in list(found) if it.startswith("/lost+found/")}
            assert_same(found, {path: expected[path] for path in found if path in expected})
            assert {*strays} <= {*account["arrays_in_doubt"]}
            saved = {values.tobytes() for values in [*found.values(), *strays.values()]}
            assert all(values.tobytes() in saved for values in expected.values())
            short_name = Path(pattern.format(3)).name
            assert run(DUMPVIEW, "extract", "in.h5", short_name, "-o", "gone.npy").returncode
            assert not Path("gone.npy").exists()
        assert listed(content + b"unflushed" * 99) == dict.fromkeys(expected)


def impostors() -> None:
    """Neither a file within a dataset nor shifted headers pass for objects."""
    image, _ = write("earliest", members(5))
    content, _ = write("latest", lambda file: file.create_dataset("image", data=list(image), dtype="u1"))
    assert not listed(without(content, b"OHDR", slice(1, 2)))
    for version in "earliest", "latest":
        content, _ = write(version, members(40))
        for shifted in content[:700] + content[708:], content[:700] + bytes(8) + content[700:]:
            assert not any(listed(shifted).values())


def chunks() -> None:
    """Chunks come back without the top of their index, but only where it is clear whose they are."""

    def fill(count: int, **options: Any) -> Callable[[h5py.File], object]:
        return lambda file: [
            file.create_dataset(f"v{n}", data=np.arange(1.5, 2401) + n, chunks=(4,), **options)
            for n in range(count)
        ]

    content, expected = write("earliest", fill(1, compression="gzip"))
    account, found = rescue(without(content, b"TREE\1\1"))
    assert_same(found, expected)
    assert account["arrays_in_doubt"] == ["/v0"] and not account["lost"], account
    content, _ = write("earliest", fill(2))
    _, found = rescue(without(content, b"TREE\1\1", slice(2)))
    assert all(np.isnan(values).all() for values in found.values())

    content, expected = write("latest", fill(2, compression="gzip"))
    assert_same(rescue(without(content, b"FAHD", slice(2)))[1], expected)
    content, expected = write("latest", fill(2, maxshape=(None,), compression="gzip"))
    assert_same(rescue(without(content, b"EAHD", slice(2)))[1], expected)
    for values in expected.values():
        values[:16] = np.nan
    assert_same(rescue(without(content, b"EAIB", slice(2)))[1], expected)

    def fill_planes(count: int, **options: Any) -> Callable[[h5py.File], object]:
        values, options["maxshape"] = np.arange(1.5, 2401).reshape(40, 60), (None, None)
        return lambda file: [
            file.create_dataset(f"v{n}", data=values + n, chunks=(2, 2), **options)
            for n in range(count)
        ]

    for packing in {}, {"compression": "gzip"}:
        content, expected = write("latest", fill_planes(1, **packing))
        assert_same(rescue(without(content, b"BTHD"))[1], expected)
    # An inner node has a few records of its own.
    values = rescue(without(content, b"BTIN"))[1]["/v0"]
    assert 0 < np.isnan(values).sum() < 100 and (np.isnan(values) | (values == expected["/v0"])).all()
    content, _ = write("latest", fill_planes(2))
    _, found = rescue(without(content, b"BTHD", slice(2)))
    assert all(np.isnan(values).all() for values in found.values())


def cut_chunk() -> None:
    """The rows of an unfiltered chunk that lie before a cut are kept."""
    values = np.arange(1.5, 2401).reshape(40, 60)
    for version in "earliest", "latest":
        content, _ = write(version, lambda it: it.create_dataset("v", data=values, chunks=(20, 60)))
        cut = content.index(values[33].tobytes()) + 3
        expected = np.where(np.arange(40)[:, None] < 33, values, np.nan)
        account, found = rescue(content[:cut])
        assert_same(found, {"/v": expected})
        assert account["lost"][0]["ranges"] == [{"start": [33, 0], "extent": [7, 60]}], account
        run(DUMPVIEW, "extract", "in.h5", "v", "-o", "v.npy", "--force")
        np.testing.assert_array_equal(np.load("v.npy")[:33], values[:33])


def stray_bytes() -> None:
    """Added or dropped bytes put in doubt the values that no structure after them vouches for."""

    def fill(file: h5py.File) -> None:
        file["early"] = np.arange(1.5, 901)
        members(40)(file)
        file["last"] = np.arange(2.5, 902)

    for version in "earliest", "latest":
        content, _ = write(version, fill)
        account, _ = rescue(content[:-800] + b"12345678" + content[-800:])
        assert "/last" in account["arrays_in_doubt"] and account["marked"], account
        assert "/early" not in account["arrays_in_doubt"], account
        for shifted in content[:3000] + content[3008:], content[:3000] + bytes(8) + content[3000:]:
            assert "/early" in rescue(shifted)[0]["arrays_in_doubt"]


def effort() -> None:
    """Opening a file searches a part and says so; `--search all` and `rescue` search the rest."""
    with h5py.File("healthy.h5", "w", libver="latest") as file:
        file.create_dataset("large", (9 << 20,), "f8", fill_time="never")[-1] = 1
        # The first headers lie at the start.
        members(20, "late_{}")(file)
    content = without(without(Path("healthy.h5").read_bytes(), b"OHDR", slice(2)), b"FHDB")
    assert len(listed(content)) < 20 and not listed(content, "--search", "none")
    assert "search.partial" in run(DUMPVIEW, "check", "in.h5").stdout
    assert len(listed(content, "--search", "all")) == 20
    assert "20 whole datasets" in run(DUMPVIEW, "rescue", "in.h5", "--dry-run").stdout


def same_layout() -> None:
    """A sibling names what was found and locates what was not, but gives no values and no time."""

    def fill(step: int) -> Callable[[h5py.File], None]:
        def inner(file: h5py.File) -> None:
            group = file.create_group(f"step{step}")
            group.attrs.update({"time": step / 10, "step": step, "code": np.bytes_("demo")})
            for number, name in enumerate(["rho", "p", "T"]):
                group[name] = np.arange(1.5, 901) + 1000 * number + step
                group[name].attrs["unit"] = np.bytes_(name)

        return inner

    for version in "earliest", "latest":
        Path("dump_10.h5").write_bytes(write(version, fill(10))[0])
        content, expected = write(version, fill(20))
        with h5py.File("healthy.h5") as file:
            start, end = (h5py.h5o.get_info(file[it].id).addr for it in ("step20", "step20/p"))
        end = min(end, 2048) if version == "earliest" else end
        holed = content[:start] + bytes(end - start) + content[end:]
        _, found = rescue(holed, "--like", "dump_10.h5", name="dump_20.h5")
        assert_same(found, expected)
        with h5py.File("out.h5") as result:
            attributes = dict(result["step20"].attrs)
            assert np.isnan(attributes.pop("time")) and attributes == {"code": b"demo"}
            assert all(it.attrs["unit"] == name.encode() for name, it in result["step20"].items())

    for other in "i4", "f8":
        path = "step30/rho" if other == "i4" else "step30/other"
        write("latest", lambda file: file.create_dataset(path, (900,), other))  # noqa: B023
        Path("in.h5").write_bytes(content[:-8])
        done = run(DUMPVIEW, "rescue", "in.h5", "--like", "healthy.h5", "--dry-run")
        assert done.returncode == 2 and "does not serve as a sibling" in done.stderr, done


def records_of(path: str | Path) -> list[tuple[Any, ...]]:
    """All components that openPMD-api finds. It must not complain of any."""
    import openpmd_api  # pylint: disable=import-outside-toplevel

    series, found = openpmd_api.Series(str(path), openpmd_api.Access.read_only), []
    for index, iteration in series.iterations.items():
        owners = [iteration.meshes, *(it for _, it in iteration.particles.items())]
        for position, owner in enumerate(owners):
            found += [(index, position, name, part) for name, it in owner.items() for part in it]
    series.close()
    return found


def sibling_of(path: Path) -> Path:
    """Another file of the series or, if there is none, a copy with other values."""
    others = sorted({*path.parent.glob(re.sub(r"\d+(?=\.h5)", "*", path.name))} - {path})
    if others:
        return others[0]
    with h5py.File(shutil.copyfile(path, "sibling.h5"), "r+") as file:
        for name, values in datasets_of(path).items():
            if values.dtype.kind == "f":
                file[name][...] = values + 1
    return Path("sibling.h5")


def openpmd(folder: str, cuts: str = "3") -> None:
    """Each file of the corpus that openPMD-api reads, cut near its end and at random places."""
    dice, opened = random.Random(18), 0
    paths = [*Path(folder).glob("written/openpmd/*.h5"), *Path(folder).glob("*/openpmd-ex*/*.h5")]
    assert len(paths) == 10, paths
    for path in sorted(paths):
        content, expected, records = path.read_bytes(), datasets_of(path), records_of(path)
        sibling = sibling_of(path)
        for cut in [len(content) - 300, *dice.sample(range(1000, len(content)), int(cuts))]:
            account, found = rescue(content[:cut], "--like", sibling, name=path.name)
            assert records_of("out.h5") == records, (path, cut)
            for loss in account["lost"]:
                for box in loss["ranges"]:
                    region = tuple(map(slice, box["start"], np.add(box["start"], box["extent"])))
                    found[loss["arrays"][0]] = np.array(found[loss["arrays"][0]])
                    found[loss["arrays"][0]][region] = expected[loss["arrays"][0]][region]
            assert_same({it: found[it] for it in found if "lost+found" not in it}, expected)
            opened += 1
    print(f"openPMD-api opened {opened} cut files")


def cut_header(name: str) -> None:
    """A cut costs the attributes that it goes through, and the account says if they are needed."""
    path = Path(name)
    account, _ = rescue(path.read_bytes()[:-8])
    assert [it["what"].split(":")[0] for it in account["lost"]] == ["the attribute /@softwareVersion"]
    assert records_of("out.h5") == records_of(path)
    with h5py.File("out.h5") as result, h5py.File(path) as healthy:
        assert {*healthy.attrs} - {*result.attrs} == {"softwareVersion"}
    lack = rescue(path.read_bytes()[:80000])[0]["lost"][0]["what"]
    assert "openPMD-api needs to open the file" in lack and "`--like" in lack, lack


if __name__ == "__main__":
    globals()[sys.argv[3]](*sys.argv[4:])
