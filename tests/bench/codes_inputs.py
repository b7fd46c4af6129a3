"""Makes the files of the benchmark's `codes` group."""

import itertools
import sys

import h5py
import numpy as np

CARPET = "Parameters and Global Attributes"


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


def carpet(path: str) -> None:
    """A Carpet checkpoint of 1 GiB: 64 components of 64 cubed points, with 3 ghost zones."""
    whole = 1 + np.random.default_rng(1).random((262, 262, 262))
    with h5py.File(path, "w") as file:
        file.create_group(CARPET).attrs.update(
            {"nioprocs": 1, "GH$iteration": 8, "carpet_global_time": 2.0}
        )
        corners = list(itertools.product(range(0, 256, 64), repeat=3))
        for name, level in itertools.product(("phi", "psi"), range(3)):
            for number, (z, y, x) in enumerate(corners):
                dataset = file.create_dataset(
                    f"A::{name} it=8 tl={level} rl=0 c={number}",
                    data=whole[z : z + 70, y : y + 70, x : x + 70],
                )
                dataset.attrs.update(
                    origin=np.array([x, y, z], "f8"),
                    delta=np.ones(3),
                    iorigin=[x, y, z],
                    cctk_nghostzones=[3] * 3,
                    cctk_bbox=[0] * 6,
                )


def disguise(path: str) -> None:
    """Makes that checkpoint the file of no known code."""
    with h5py.File(path, "r+") as file:
        del file[CARPET]


if __name__ == "__main__":
    jobs = (snapshot, open_gap, scatter_ids, carpet, disguise)
    {job.__name__: job for job in jobs}[sys.argv[1]](sys.argv[2])
