"""Makes the HDF5 files of the benchmark with h5py, and reads one as a NumPy user would."""

import sys
from collections.abc import Callable

import h5py
import numpy as np

SLAB = 1 << 22


def many(path: str) -> None:
    """100,000 small datasets in 100 groups."""
    values = np.arange(1.0, 17.0)
    with h5py.File(path, "w") as file:
        for step in range(100):
            group = file.create_group(f"step{step}")
            for field in range(1000):
                group.create_dataset(f"field{field}", data=values)


def fill(dataset: h5py.Dataset) -> None:
    """A smooth field with noise in its last digits, as simulations write."""
    random = np.random.default_rng(1)
    for start in range(0, len(dataset), SLAB):
        wave = np.sin(np.arange(start, start + SLAB) * 1e-4)
        dataset[start : start + SLAB] = 2 + wave + 1e-4 * random.standard_normal(SLAB)


def deflated(path: str) -> None:
    """256 MiB of f32, shuffled and deflated in chunks of 1 MiB."""
    with h5py.File(path, "w") as file:
        fill(
            file.create_dataset(
                "rho",
                (1 << 26,),
                "f4",
                chunks=(1 << 18,),
                shuffle=True,
                compression="gzip",
            )
        )


def contiguous(path: str) -> None:
    """1 GiB of f64 in one piece."""
    with h5py.File(path, "w") as file:
        fill(file.create_dataset("rho", (1 << 27,), "f8"))


def snapshot(path: str) -> None:
    """A Gadget-style snapshot of 1 GiB: 32 bytes for each particle, with shuffled ids."""
    count = 1 << 25
    random = np.random.default_rng(1)
    with h5py.File(path, "w") as file:
        file.create_group("Header").attrs.update(
            Time=1.0,
            BoxSize=1.0,
            MassTable=[0.0, 0.0],
            NumFilesPerSnapshot=1,
            NumPart_ThisFile=[0, count],
            NumPart_Total=[0, count],
        )
        group = file.create_group("PartType1")
        for name in ("Coordinates", "Velocities"):
            group[name] = random.random((count, 3), np.float32)
        group["Masses"] = 1 + random.random(count, np.float32)
        group["ParticleIDs"] = random.permutation(np.arange(1, count + 1, dtype="u4"))


def open_gap(path: str) -> None:
    """Gives one particle of that snapshot an id beyond the others."""
    with h5py.File(path, "r+") as file:
        ids = file["PartType1/ParticleIDs"]
        ids[0] = len(ids) + 2


def scatter_ids(path: str) -> None:
    """Spreads the ids of that snapshot over 64 bits, in a new array."""
    with h5py.File(path, "r+") as file:
        ids = file["PartType1/ParticleIDs"][...].astype("u8")
        del file["PartType1/ParticleIDs"]
        file["PartType1/ParticleIDs"] = ids << np.uint64(20)


def ranked_ids(path: str, count: int) -> None:
    """A snapshot of nothing but ids as AMReX makes them: a counter for each of 1,000 ranks."""
    ranks, counters = np.divmod(np.arange(count, dtype="u8"), np.uint64(count // 1000))
    with h5py.File(path, "w") as file:
        file.create_group("Header").attrs.update(Time=1.0, NumPart_ThisFile=[0, count])
        ids = (counters + np.uint64(1)) << np.uint64(24) | ranks
        file["PartType1/ParticleIDs"] = np.random.default_rng(1).permutation(ids)


def few_ids(path: str) -> None:
    ranked_ids(path, 10_000_000)


def many_ids(path: str) -> None:
    ranked_ids(path, 100_000_000)


def reduce(path: str) -> None:
    """Prints what a deep check works out."""
    with h5py.File(path, "r") as file:
        values = file["rho"][...]
    print(
        values.min(),
        values.max(),
        values.mean(),
        np.isnan(values).sum(),
        np.isinf(values).sum(),
    )


JOBS: dict[str, Callable[[str], None]] = {
    job.__name__: job
    for job in (
        many,
        deflated,
        contiguous,
        snapshot,
        open_gap,
        scatter_ids,
        few_ids,
        many_ids,
        reduce,
    )
}

if __name__ == "__main__":
    JOBS[sys.argv[1]](sys.argv[2])
