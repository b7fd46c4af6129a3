"""Writes the run of the guide into the folder `run` beside this file.

A stirred, viscous flow carries a density. The viscosity at one spot keeps rising, until the
explicit scheme is unstable there. The job is killed while it writes its last checkpoint.
"""

import os
from pathlib import Path

import h5py
import numpy as np
from numpy.typing import NDArray

Field = NDArray[np.float32]
SIDE, DT, EVERY, LAST = 24, 0.01, 10, 290


def laplacian(field: Field) -> Field:
    result = -4 * field
    for axis in (0, 1):
        result += np.roll(field, 1, axis) + np.roll(field, -1, axis)
    return result


def main() -> None:
    folder = Path(__file__).with_name("run")
    folder.mkdir(exist_ok=True)
    y, x = np.mgrid[:SIDE, :SIDE]
    phase = 2 * np.pi / SIDE
    spot = np.exp(-((x - 15) ** 2 + (y - 7) ** 2) / 6)
    stirring = np.sin(phase * y) + 0.3 * np.cos(phase * x)
    random = np.random.default_rng(1)
    vx = stirring.astype(np.float32)
    rho = (1 + 0.1 * np.sin(phase * x)).astype(np.float32)
    for step in range(LAST + 1):
        if step % EVERY == 0:
            path = folder / f"chk_{step:04}.h5"
            with h5py.File(path, "w") as file:
                file.attrs.update(time=round(step * DT, 9), step=step)
                file["rho"], file["vx"] = rho, vx
        viscosity = 0.02 + 0.32 * spot * min(step / 120, 1.0)
        kicks = random.normal(0, 0.002, vx.shape)
        flux = DT * rho * vx
        vx += viscosity * laplacian(vx) + 0.05 * (stirring - vx) + kicks
        rho += (np.roll(flux, 1, 1) - flux) + 0.02 * laplacian(rho)
    os.truncate(path, 4096)


if __name__ == "__main__":
    np.seterr(all="ignore")
    main()
