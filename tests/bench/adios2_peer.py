"""Makes the ADIOS2 outputs of the benchmark, and reads one as a NumPy user would.

adios2_peer.py (large|many) PATH ENGINE
adios2_peer.py reduce PATH
"""

import shutil
import sys

import adios2
import numpy as np


def write(path: str, engine: str, variables: int, blocks: int, size: int) -> None:
    """One step of smooth fields with noise in their last digits, in blocks of `size` values."""
    shutil.rmtree(path, ignore_errors=True)
    library = adios2.Adios()
    io = library.declare_io("bench")
    io.set_engine(engine)
    random = np.random.default_rng(1)
    with adios2.Stream(io, path, "w") as stream:
        stream.begin_step()
        for variable in range(variables):
            for start in range(0, blocks * size, size):
                wave = np.sin(np.arange(start, start + size) * 1e-4)
                values = 2 + wave + 1e-4 * random.standard_normal(size)
                stream.write(f"f{variable}", values, [blocks * size], [start], [size])
        stream.end_step()


def reduce(path: str) -> None:
    """Prints what a deep check works out."""
    with adios2.FileReader(path) as reader:
        for name in reader.available_variables():
            values = reader.read(name)
            print(values.min(), values.max(), values.mean())
            print(np.isnan(values).sum(), np.isinf(values).sum())


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["large", path, engine]:
            write(path, engine, variables=4, blocks=32, size=1 << 20)
        case ["many", path, engine]:
            write(path, engine, variables=100, blocks=1000, size=16)
        case ["reduce", path]:
            reduce(path)
        case _:
            sys.exit(__doc__)
