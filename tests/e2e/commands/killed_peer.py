"""Stops h5py writers at seeded points, and judges what `rescue` makes of their files.

    killed_peer.py CORE (kill|full) VERSION CASES [SEED]
"""

import io
import json
import os
import random
import resource
import signal
import subprocess
import sys
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

ITEMS = 150
FLUSH_EVERY = 35
ROWS_PER_ITEM = 24
LOG = "/log"


def values_of(path: str, count: int | None = None) -> NDArray[np.float64]:
    """Values that are nowhere zero, and that no other dataset has."""
    seed = zlib.crc32(path.encode())
    return np.random.default_rng(seed).random(count or 40 + seed % 300) + 1


def path_of(item: int) -> str:
    """Half of all datasets are in the root, and the others in a group for each step."""
    return f"/quantity_{item * 37 % 1000}" if item % 2 else f"/step{item // 24}/f{item % 24}"


WRITTEN = {path: values_of(path) for path in map(path_of, range(ITEMS))}
WRITTEN[LOG] = values_of(LOG, ITEMS * ROWS_PER_ITEM)


def agrees(values: NDArray[np.float64], path: str) -> bool:
    """Whether all values that are not lost are those of a dataset, at some time."""
    expected = WRITTEN.get(path, np.empty(0))[: len(values) if path == LOG else None]
    return expected.shape == values.shape and bool((np.isnan(values) | (values == expected)).all())


def is_deleted(item: int) -> bool:
    """Whether the writer deletes this dataset again, just before the second flush after it."""
    return item % FLUSH_EVERY == 5


def write(file: h5py.File, has_flushed: Callable[[int], object]) -> Iterator[None]:
    """Writes the datasets one by one, with a cache so small that metadata is written in between."""
    config = file.id.get_mdc_config()
    config.set_initial_size, config.initial_size = True, 16384
    config.min_size = config.max_size = 16384
    file.id.set_mdc_config(config)
    file.create_dataset(LOG, (0,), "f8", maxshape=(None,), chunks=(ROWS_PER_ITEM,))
    for item in range(ITEMS):
        path = path_of(item)
        packing: dict[str, Any] = {"chunks": (32,), "compression": "gzip"} if item % 7 == 0 else {}
        file.create_dataset(path, data=WRITTEN[path], **packing).attrs["path"] = np.bytes_(path)
        rows = (item + 1) * ROWS_PER_ITEM
        file[LOG].resize((rows,))
        file[LOG][rows - ROWS_PER_ITEM :] = WRITTEN[LOG][rows - ROWS_PER_ITEM : rows]
        yield
        if (item + 1) % FLUSH_EVERY == 0:
            if item > FLUSH_EVERY:
                del file[path_of(item + 1 - 2 * FLUSH_EVERY + 5)]
            file.flush()
            has_flushed(item + 1)


class Mortal(io.FileIO):
    """A file whose process is killed at one of its writes, which may be in the middle of a flush."""

    writes_left = -1

    def write(self, data: Any) -> int:
        """Writes, unless the time has come."""
        if self.writes_left == 0:
            os.kill(os.getpid(), signal.SIGKILL)
        self.writes_left -= 1
        return super().write(data)


def run_writer(version: str, fate: str, limit: int) -> int:
    """Leaves `in.h5`, and returns how many items had been flushed."""
    Path("in.h5").unlink(missing_ok=True)
    Path("flushed").write_text("0")
    if (child := os.fork()) == 0:
        try:
            target: Any = "in.h5"
            if fate == "writes":
                target = Mortal("in.h5", "w+")
                target.writes_left = limit
            elif fate == "bytes":
                os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
                signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
                resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))
            with h5py.File(target, "w", libver=(version, "latest")) as file:
                steps = write(file, lambda items: Path("flushed").write_text(str(items)))
                for done, _ in enumerate(steps):
                    if fate == "items" and done == limit:
                        os.kill(os.getpid(), signal.SIGKILL)
            if fate == "writes":
                Path("writes").write_text(str(-1 - target.writes_left))
        finally:
            os._exit(0)
    os.waitpid(child, 0)
    return int(Path("flushed").read_text())


def read_result(account: dict[str, Any]) -> dict[str, NDArray[np.float64]]:
    """The datasets of `out.h5`, with NaN for what the account calls lost."""
    found = {}

    def add(name: str, member: Any) -> None:
        if isinstance(member, h5py.Dataset):
            found[f"/{name}"] = member[...]

    with h5py.File("out.h5") as result:
        result.visititems(add)
    for loss in account["lost"]:
        for box in loss["ranges"]:
            found[loss["arrays"][0]][box["start"][0] :][: box["extent"][0]] = np.nan
    return found


def judge(core: str, flushed: int, tally: Counter[str]) -> Iterator[str]:
    """Rescues `in.h5`, and yields what is wrong with the result."""
    command = [core, "rescue", "in.h5", "-o", "out.h5", "--force", "--json"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if not done.stdout:
        if flushed or "nothing was written" not in done.stderr:
            yield done.stderr
        return
    account = json.loads(done.stdout)
    found = read_result(account)
    for path, values in found.items():
        is_named = not path.startswith("/lost+found/") and "(nameless" not in path
        if any(agrees(values, name) for name in ([path] if is_named else WRITTEN)):
            tally["right"] += 1
        elif path in account["arrays_in_doubt"]:
            tally["wrong and in doubt"] += 1
        else:
            yield f"{path} is wrong, and not in doubt"
    contents = {values.tobytes() for values in found.values()}
    for item in range(flushed):
        path, expected = path_of(item), WRITTEN[path_of(item)]
        if is_deleted(item):
            if item + FLUSH_EVERY < flushed and path in found:
                yield f"{path} was deleted"
        elif path in found and found[path].tobytes() == expected.tobytes():
            tally["flushed, in place"] += 1
        elif expected.tobytes() in contents:
            tally["flushed, elsewhere"] += 1
        else:
            yield f"{path} was flushed"
    rows = WRITTEN[LOG][: flushed * ROWS_PER_ITEM].tobytes()
    if flushed and not any(values.startswith(rows) for values in contents):
        # A root node that has split may be written before its halves, which have the addresses.
        content = Path("in.h5").read_bytes()
        address = content.index(rows[: 8 * ROWS_PER_ITEM]).to_bytes(8, "little")
        if address in content or not any(LOG in loss["arrays"] for loss in account["lost"]):
            yield f"{LOG} was flushed"
        tally["flushed, but its index is gone"] += 1


def main(core: str, kind: str, version: str, cases: str, seed: str = "2026") -> None:
    """Fails unless all cases pass, and prints the tally."""
    dice, tally, faults = random.Random(int(seed)), Counter[str](), []
    run_writer(version, "writes", -1)
    most = {"items": ITEMS, "writes": int(Path("writes").read_text())}
    most["bytes"] = Path("in.h5").stat().st_size
    for case in range(int(cases)):
        fate = "bytes" if kind == "full" else ["items", "writes"][case % 2]
        limit = dice.randrange(most[fate] // 20, most[fate])
        flushed = run_writer(version, fate, limit)
        if wrong := list(judge(core, flushed, tally)):
            faults.append(f"after {limit} {fate}, {flushed} flushed: {len(wrong)} like {wrong[:3]}")
            Path("in.h5").rename(f"{version}-{fate}-{limit}.h5")
    print(json.dumps(tally))
    assert not faults, "\n".join(faults)


if __name__ == "__main__":
    main(*sys.argv[1:])
