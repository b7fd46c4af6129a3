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


def fill(dataset: h5py.Dataset, seed: int = 1) -> None:
    """A smooth field with noise in its last digits, as simulations write."""
    random = np.random.default_rng(seed)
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


def earlier(path: str) -> None:
    """The same with other noise."""
    with h5py.File(path, "w") as file:
        fill(file.create_dataset("rho", (1 << 27,), "f8"), 2)


def step(path: str) -> None:
    """100 MiB of particles, at the time that the number in its name gives."""
    number = int(path.split(".")[-2])
    random = np.random.default_rng(number)
    with h5py.File(path, "w") as file:
        file.attrs["time"] = number
        for name, row in {"x": (3,), "v": (3,), "rho": (), "u": ()}.items():
            file[name] = 1 + random.random((1_638_400, *row))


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
    job.__name__: job for job in (many, deflated, contiguous, earlier, step, reduce)
}

if __name__ == "__main__":
    JOBS[sys.argv[1]](sys.argv[2])
