"""Makes HDF5 files whose metadata lies scattered: `inputs.py KIND COUNT PATH`."""

import sys
from collections.abc import Callable

import h5py
import numpy as np

VALUES = np.arange(1.0, 4097.0)


def datasets(count: int, path: str) -> None:
    """In one group, with 32 KiB of data after each."""
    with h5py.File(path, "w") as file:
        for number in range(count):
            file[f"field{number}"] = VALUES


def grids(count: int, path: str) -> None:
    """Four chunked datasets to a group, each with an attribute of text."""
    with h5py.File(path, "w") as file:
        for number in range(count):
            name = f"grid{number // 4}/field{number % 4}"
            dataset = file.create_dataset(name, data=VALUES, chunks=(2048,))
            dataset.attrs["unit"] = f"m^{number}"


def chunks(count: int, path: str) -> None:
    """One dataset with chunks of 1 KiB."""
    with h5py.File(path, "w") as file:
        file.create_dataset("rho", data=np.arange(1.0, 128 * count + 1), chunks=(128,))


def attributes(count: int, path: str) -> None:
    """On one group, in a heap whose index has them by the hashes of their names."""
    with h5py.File(path, "w", libver="latest") as file:
        group = file.create_group("notes")
        scalar = h5py.h5s.create(h5py.h5s.SCALAR)
        for number in range(count):
            h5py.h5a.create(group.id, b"note%d" % number, h5py.h5t.NATIVE_INT32, scalar)


def parts(count: int, path: str) -> None:
    """A folder of checkpoints with 50 files each."""
    for number in range(count):
        step, rank = divmod(number, 50)
        with h5py.File(f"{path}/restart_{step:04}.{rank}.h5", "w") as file:
            file.attrs["time"] = 0.5 * step
            file["rho"] = np.random.default_rng(number).random(4096) + 1


def master(count: int, path: str) -> None:
    """A file for each rank, and three masters: by mappings, by a numbered mapping, by links."""
    rows = len(VALUES)
    layout = h5py.VirtualLayout((count * rows,), "f8")
    with h5py.File(f"{path}/linked.h5", "w") as linked:
        for rank in range(count):
            name = f"rank{rank}.h5"
            with h5py.File(f"{path}/{name}", "w") as file:
                file["rho"] = np.random.default_rng(rank).random(rows) + 1
            layout[rank * rows : (rank + 1) * rows] = h5py.VirtualSource(name, "rho", (rows,))
            linked[f"rank{rank}"] = h5py.ExternalLink(name, "/")
    with h5py.File(f"{path}/mapped.h5", "w") as file:
        file.create_virtual_dataset("rho", layout)
    with h5py.File(f"{path}/numbered.h5", "w") as file:
        space = h5py.h5s.create_simple((count * rows,), (h5py.h5s.UNLIMITED,))
        space.select_hyperslab((0,), (h5py.h5s.UNLIMITED,), (rows,), (rows,))
        creation = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
        creation.set_virtual(space, b"rank%b.h5", b"rho", h5py.h5s.create_simple((rows,)))
        h5py.h5d.create(file.id, b"rho", h5py.h5t.NATIVE_DOUBLE, space, creation)


KINDS: dict[str, Callable[[int, str], None]] = {
    kind.__name__: kind for kind in (datasets, grids, chunks, attributes, parts, master)
}

if __name__ == "__main__":
    KINDS[sys.argv[1]](int(sys.argv[2]), sys.argv[3])
