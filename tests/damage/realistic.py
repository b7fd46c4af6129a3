"""Checkpoints with values like a simulation's, and which bytes each rank wrote."""

import json
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Places = list[tuple[int, int]]


@dataclass
class Checkpoint:
    path: Path
    shares: list[Places]
    """The bytes of one array that one rank wrote, for all arrays and ranks."""


def waves(points: Floats, seed: int, step: int, noise: float = 1e-3) -> Floats:
    """A field of about unit size at these points, which drifts from step to step."""
    random = np.random.default_rng(seed)
    field = np.zeros(len(points))
    for _ in range(3):
        vector = random.normal(0, 6, points.shape[1])
        field += np.sin(points @ vector + random.uniform(0, 7) + 0.01 * step)
    rough = np.random.default_rng([seed, step]).standard_normal(len(points))
    return field + noise * rough


def vectors(points: Floats, seed: int, step: int, noise: float = 1e-3) -> Floats:
    return np.stack([waves(points, seed + n, step, noise) for n in range(3)], axis=1)


def cells(*shape: int) -> Floats:
    """The centres of the cells of a grid on the unit cube, row-major."""
    axes = np.meshgrid(*[(np.arange(n) + 0.5) / n for n in shape], indexing="ij")
    return np.stack(axes, axis=-1).reshape(-1, len(shape))


def blocks_of(program: str, path: Path) -> dict[str, Any]:
    words = [program, "ls", "--json", "--blocks", str(path)]
    lines = subprocess.run(words, capture_output=True, check=True).stdout.splitlines()
    return {array["path"]: array for array in map(json.loads, lines)}


def refill(
    program: str, path: Path, values: Callable[[str, Floats], Floats | None]
) -> Checkpoint:
    """Gives the arrays of doubles in a file other values, and keeps the rest."""
    shares = []
    with path.open("r+b") as file:
        for name, array in blocks_of(program, path).items():
            blocks = array["block_list"]
            places = [(it["offset"], it["offset"] + it["length"]) for it in blocks]
            for writer in sorted({it["writer"] for it in blocks} - {None}):
                own = zip(places, blocks, strict=True)
                shares.append([place for place, it in own if it["writer"] == writer])
            if array["dtype"] != "f64":
                continue
            old = [np.fromfile(path, "u1", b - a, offset=a) for a, b in places]
            new = values(name, np.concatenate(old).view("f8").reshape(array["shape"]))
            if new is not None:
                data = memoryview(new.tobytes())
                for start, end in places:
                    file.seek(start)
                    file.write(data[: end - start])
                    data = data[end - start :]
    return Checkpoint(path, shares)


def sph(program: str, path: Path, seed: int, step: int) -> Checkpoint:
    """Stirred gas, in a Shamrock dump whose patches are already there."""
    known: dict[str, Floats] = {}

    def values(name: str, old: Floats) -> Floats | None:
        points = known.setdefault("points", old)
        own = seed + sum(name.encode())
        if name == "/xyz":
            moved: Floats = points + 1e-4 * np.sin(step) * np.sin(8 * np.pi * points)
            return moved
        if name in ("/hpart", "/uint"):
            return 0.01 * np.exp(waves(points, own, step, 0.05))
        if name == "/axyz_ext":
            return None
        field = vectors if old.ndim == 2 and old.shape[1] == 3 else waves
        return field(points, own, step, 0.05)

    return refill(program, path, values)


def bulk(program: str, path: Path, seed: int, step: int) -> Checkpoint:
    """A magnetosphere in SI units, in a VLSV file whose arrays are already there.

    One variable in four is zero within the inner boundary.
    """

    def values(name: str, old: Floats) -> Floats | None:
        if "/vg_" not in name and "/fg_" not in name:
            return None
        side = round(len(old) ** (1 / 3))
        points, number = cells(side, side, side), sum(name.encode())
        field = vectors(points, seed + number, step) * [1e-9, 4e5, 1e-3][number % 3]
        if number % 4 == 0:
            field[np.linalg.norm(points - 0.5, axis=1) < 0.08] = 0
        return field

    return refill(program, path, values)


def written(path: Path, ranks: int, is_even: bool, seed: int) -> Checkpoint:
    """Divides the first axis of each dataset among the ranks."""
    shares = []
    weights = np.random.default_rng(seed).uniform(1 if is_even else 0.6, 1, ranks)
    with h5py.File(path) as file:
        for dataset in file.values():
            rows = len(dataset)
            edges = np.cumsum([0, *weights]) * rows // weights.sum()
            edges[-1] = rows
            if dataset.chunks:
                count = dataset.id.get_num_chunks()
                chunks = [dataset.id.get_chunk_info(n) for n in range(count)]
                blocks = [(it.chunk_offset[0], it.byte_offset) for it in chunks]
                height, size = dataset.chunks[0], chunks[0].size
            else:
                blocks = [(0, dataset.id.get_offset())]
                height, size = rows, dataset.nbytes
            for low, high in pairwise(map(int, edges)):
                row = size // height
                places = [
                    (at + row * max(low - top, 0), at + row * min(high - top, height))
                    for top, at in blocks
                    if top < high and low < top + height
                ]
                shares.append(sorted(places))
    return Checkpoint(path, shares)


def particles(path: Path, size: int, seed: int, step: int) -> Checkpoint:
    """Particles of no known code: positions, velocities, ids, equal masses, energies."""
    random = np.random.default_rng(seed)
    points = random.random((size // 56, 3))
    with h5py.File(path, "w") as file:
        file.attrs["time"] = step
        file["position"] = points + 1e-5 * step * vectors(points, seed, 0)
        file["velocity"] = (200 * vectors(points, seed + 3, step, 0.3)).astype("f4")
        file["id"] = 1 + random.permutation(len(points)).astype("u8")
        file["mass"] = np.full(len(points), 3.7e-5, "f4")
        file["energy"] = np.exp(2 * waves(points, seed + 6, step, 0.1))
    return written(path, int(random.integers(6, 17)), False, seed)


def grids(path: Path, size: int, seed: int, step: int, chunked: bool) -> Checkpoint:
    """Five fields on a cube, in both precisions."""
    side = 32 * round((size / 32) ** (1 / 3) / 32)
    points = cells(side, side, side)
    fields = {
        "density": 1e-24 * np.exp(waves(points, seed, step)),
        "pressure": np.exp(waves(points, seed + 1, step)),
        "vx": waves(points, seed + 2, step, 0),
        "vy": waves(points, seed + 3, step).astype("f4"),
        "vz": waves(points, seed + 4, step, 0).astype("f4"),
    }
    with h5py.File(path, "w") as file:
        file.attrs["time"] = step
        for name, field in fields.items():
            chunks = (16, 32, 32) if chunked else None
            file.create_dataset(name, data=field.reshape([side] * 3), chunks=chunks)
    return written(path, int(np.random.default_rng(seed).integers(6, 17)), True, seed)
