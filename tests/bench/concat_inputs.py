"""Makes an input for the benchmark of `concat`: PATH ROWS CHUNK_ROWS, at 32 bytes a row."""

import sys

import h5py
import numpy as np


def write(path: str, rows: int, chunk_rows: int) -> None:
    """Deflated integer and float columns, like those of a detector's hits."""
    random = np.random.default_rng(rows)
    columns = {
        "evt": np.cumsum(random.random(rows) < 0.05).astype("u4"),
        "plane": random.integers(0, 896, rows).astype("i4"),
        "cell": random.integers(0, 384, rows).astype("i4"),
        "adc": random.poisson(120, rows).astype("i4"),
        "energy": random.exponential(2, rows).astype("f4"),
        "x": random.normal(0, 300, rows).round(1).astype("f4"),
        "time": np.cumsum(random.exponential(1e-3, rows)),
    }
    with h5py.File(path, "w") as file:
        for name, values in columns.items():
            file.create_dataset(
                f"hits/{name}", data=values[:, None], chunks=(chunk_rows, 1), compression=6
            )


if __name__ == "__main__":
    write(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]))
