"""Healthy arrays that look like damage. None may get a warning.

Usage: healthy.py FOLDER SEED SIDE
"""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray
from realistic import cells, vectors, waves

Case = tuple[str, NDArray[Any]]


def on_grids(side: int, seed: int, step: int) -> Iterator[Case]:
    shape = (side,) * 3
    points = cells(*shape)
    z, y, x = (points[:, axis].reshape(shape) for axis in range(3))
    field = waves(points, seed, step).reshape(shape)
    frozen = waves(points, seed, 0).reshape(shape)
    radius = np.sqrt((x - 0.5) ** 2 + (y - 0.5) ** 2 + (z - 0.5) ** 2)
    front = 0.2 + step / 1000
    yield "initial-shock-tube", np.where(z < 0.5, 0.0, 0.7)
    yield "initial-lattice", z - z[side // 2]
    yield "half-at-rest", field * (z > 0.5)
    yield "half-at-rest-in-y", field * (y > 0.5)
    yield "quarter-at-rest", field * (z < 0.75)
    yield "blast-wave", field * (radius < front)
    yield "plane-front", field * np.maximum(0.875 - z, 0) ** 2
    yield "antisymmetric", field * (z - z[side // 2])
    yield "vacuum-around", np.exp(field) * (radius < 0.4)
    yield "vacuum-on-both-sides", np.exp(field) * (abs(z - 0.5) < 0.375)
    yield "vacuum-gap", np.exp(field) * (abs(z - 0.5) > 0.1)
    yield "vacuum-by-underflow", np.exp(-9e3 * radius**2)
    yield "mask", (radius < 0.3).astype("f8")
    yield "mask-of-a-slab", 1 - ((z > 0.25) & (z < 0.375)).astype("i4")
    yield "masked-sphere", field * (radius > 0.2)
    yield "masked-box", field * (np.maximum(abs(x - 0.4), abs(z - 0.3)) > 0.125)
    yield "step-in-a-channel", field * ((z > 0.25) | (y > 0.5))
    yield "sentinel-on-land", np.where(frozen > 1, 9.969209968386869e36, field)
    yield "sentinel-slab", np.where(z < 0.125, -1e30, field).astype("f4")
    yield "ghost-zeros", np.pad(field[2:-2, 2:-2, 2:-2], 2)
    yield "ghost-planes-of-zeros", np.pad(field[4:], [(4, 0), (0, 0), (0, 0)])
    yield "ghost-copies", np.pad(field[2:-2, 2:-2, 2:-2], 2, "wrap")
    wrapped = np.pad(field[2:-2], [(2, 2), (0, 0), (0, 0)], "wrap")
    yield "ghost-planes", wrapped
    yield "ghost-planes-in-a-list", wrapped.ravel()
    yield "static", frozen
    yield "static-around-a-blast", np.where(radius < front, field, frozen)
    yield "static-layer", np.where((z > 0.25) & (z < 0.3125), frozen, field)
    yield "static-half", np.where(y < 0.5, frozen, field)
    yield "periodic", np.tile(field[: side // 2], (2, 1, 1))
    yield "periodic-in-y", np.tile(field[:, : side // 2], (1, 2, 1))
    yield "invariant", np.repeat(field[:1], side, axis=0)
    yield "mirrored", np.concatenate([field[: side // 2], field[side // 2 - 1 :: -1]])
    yield "variables", np.stack([field, 0 * x, 0 * x, frozen, *[field[::-1]] * 4])
    yield "components-with-walls", field[:3] * (abs(y[:3] - 0.5) < 0.25)
    yield "point-explosion", np.where(radius == radius[1, 2, 3], 1e51, 1e-5 + 0 * x)
    yield "padded-chunks", np.exp(field.ravel()[:12870]).reshape(9, 10, 11, 13)


def in_lists(count: int, seed: int, step: int) -> Iterator[Case]:
    random = np.random.default_rng([seed, step])
    points = np.random.default_rng(seed).random((count, 3))
    field, flow = waves(points, seed, step, 0.1), vectors(points, seed, step, 0.1)
    rows = np.arange(count) / count
    bits = random.integers(0, 0x7F00_0000, count, "u4") | random.integers(0, 2, count, "u4") << 31
    yield "particles-half-at-rest", flow * (rows > 0.5)[:, None]
    yield "walls-at-rest", flow * (rows < 0.93)[:, None]
    yield "plane-flow", flow * [1, 1, 0]
    yield "buffer-not-yet-full", field * (rows < 0.8 + step / 7000)
    yield "clipped", np.maximum(np.sin(2 * np.pi * rows + 0.01 * step) + 0.9, 0)
    yield "sparse", field * (random.random(count) < 0.01)
    yield "owners", (8 * rows).astype("i4")
    yield "offsets", np.cumsum(random.poisson(3 * (rows > 0.125)))
    yield "coordinates", np.repeat(np.arange(-8, 8) * 0.1, count // 16)
    yield "printable", np.where(abs(rows - 0.5) < 0.1, 0.7, field).astype("f4")
    yield "names-in-integers", np.frombuffer(b"He  Fe  Si  C12 " * (count // 4), "i4")
    yield "lone-sentinel", np.where(rows == 0.25, 1e300, field)
    yield "lone-largest", np.where(rows == 0.25, np.finfo("f4").max, field).astype("f4")
    yield "wide-range", 10 ** (250 * field.clip(-1, 1))
    yield "hashes", random.integers(0, 1 << 63, count)
    yield "some-random-ids", np.where(rows < 0.9, np.arange(count), bits).astype("u4")
    yield "bits-in-floats", bits.view("f4")
    packed = np.column_stack([flow.astype("f4"), bits.view("f4")])
    yield "bits-in-a-column", packed
    yield "bits-in-a-row", packed.T
    yield "bits-behind-values", np.append(packed[:, 0], bits[:625].view("f4"))


def write(folder: Path, seed: int, side: int) -> None:
    """Two steps of each case, in each of four layouts: a folder for each pair."""
    layouts: dict[str, dict[str, int]] = {
        "plain": {},
        "aligned": {"alignment_threshold": 1, "alignment_interval": 4096},
    }
    for step in (100, 110):
        for name, values in [*on_grids(side, seed, step), *in_lists(side**3 // 4, seed, step)]:
            shape = (6, 6, 7, 8) if name == "padded-chunks" else None
            chunks = shape or tuple(-(-n // 2) if n > 9 else n for n in values.shape)
            for layout, options in layouts.items():
                for storage in ("contiguous", "chunked"):
                    run = folder / f"{name}-{layout}-{storage}"
                    run.mkdir(exist_ok=True)
                    with h5py.File(run / f"out_{step}.h5", "w", **options) as file:
                        file.attrs["time"] = step
                        file.create_dataset(
                            "a",
                            data=values.astype("f4") if shape else values,
                            chunks=chunks if storage == "chunked" else None,
                        )


if __name__ == "__main__":
    write(Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]))
