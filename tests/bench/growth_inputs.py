"""Makes a file of the benchmark's `growth` group: KIND PATH SIZE."""

import sys

import h5py
import numpy as np
from numpy.typing import NDArray


def sparse_ids(count: int, stride: int) -> NDArray[np.uint64]:
    """Ids as AMReX makes them, a counter for each of 1,000 ranks, in the order of a prime stride."""
    order = np.arange(count, dtype="u8") * np.uint64(stride) % np.uint64(count)
    ranks, counters = np.divmod(order, np.uint64(count // 1000))
    ids: NDArray[np.uint64] = (counters + np.uint64(1)) << np.uint64(24) | ranks
    return ids


def snapshot(path: str, count: int) -> None:
    """A Gadget-style snapshot of nothing but ids."""
    with h5py.File(path, "w") as file:
        file.create_group("Header").attrs.update(Time=1.0, NumPart_ThisFile=[0, count])
        file["PartType1/ParticleIDs"] = sparse_ids(count, 2_654_435_761)


def particles(path: str, count: int, stride: int = 2_654_435_761) -> None:
    """An openPMD species with ids and one coordinate."""
    with h5py.File(path, "w") as file:
        texts = {
            "openPMD": "1.1.0",
            "basePath": "/data/%T/",
            "particlesPath": "particles/",
            "iterationEncoding": "groupBased",
            "iterationFormat": "/data/%T/",
        }
        file.attrs.update({key: np.bytes_(text) for key, text in texts.items()})
        file.attrs["openPMDextension"] = np.uint32(0)
        file.create_group("data/0").attrs.update(time=0.0, dt=1.0, timeUnitSI=1.0)
        species = file.create_group("data/0/particles/e")
        species["id"] = ids = sparse_ids(count, stride)
        species["position/x"] = ids / 1e13
        species.create_group("positionOffset/x").attrs.update(
            value=0.0, shape=np.array([count], "u8")
        )
        for name in ("id", "position/x", "positionOffset/x"):
            species[name].attrs["unitSI"] = 1.0
            species[name.removesuffix("/x")].attrs.update(
                unitDimension=np.zeros(7), timeOffset=0.0
            )


def reordered(path: str, count: int) -> None:
    """The same particles in another order."""
    particles(path, count, 1_000_000_007)


def attributes(path: str, count: int) -> None:
    """One group with all the attributes."""
    scalar = h5py.h5s.create(h5py.h5s.SCALAR)
    with h5py.File(path, "w", libver="latest") as file:
        group = file.create_group("group").id
        for number in range(count):
            made = h5py.h5a.create(group, b"a%d" % number, h5py.h5t.STD_I64LE, scalar)
            made.write(np.array(number))


def datasets(path: str, count: int, first: float = 1.0) -> None:
    """Groups of 1,000 small datasets."""
    with h5py.File(path, "w") as file:
        for field in range(1000):
            file[f"step0/field{field}"] = first + np.arange(16.0)
        for step in range(1, count // 1000):
            file.copy("step0", f"step{step}")


def other_datasets(path: str, count: int) -> None:
    """The same datasets with other values."""
    datasets(path, count, 2.0)


def nested(path: str, depth: int) -> None:
    """A group in a group, and so on."""
    with h5py.File(path, "w") as file:
        group = file.id
        for _ in range(depth):
            group = h5py.h5g.create(group, b"g")


if __name__ == "__main__":
    globals()[sys.argv[1]](sys.argv[2], int(sys.argv[3]))
