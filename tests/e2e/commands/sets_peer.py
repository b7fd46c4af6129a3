"""Makes runs whose checkpoints are several files, and says what `latest` may answer for each.

sets_peer.py spoilt FOLDER COUNT    runs in every layout, spoilt at random
sets_peer.py killed FOLDER COUNT    runs of a parallel writer that was killed at random

Each line of output is a JSON object with the run's `folder`, the `allowed` answers, and `what` was
done to it.
"""

import json
import multiprocessing
import os
import random
import signal
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np

ROWS = 300
FILES = ("fields", "ions", "electrons", "tracers")


@dataclass
class Layout:
    """How a code names part `part` of its checkpoint `step`, and the master of that, if any."""

    name: Callable[[int, int], str]
    declares: bool = False
    master: Callable[[int], str] | None = None
    kind_of_master: str = "virtual"
    is_known_by_folder: bool = False
    slots: int | None = None


LAYOUTS = {
    "a part for each writer": Layout(lambda step, part: f"dump-{100 * step:05}-{part:04}.h5"),
    "the rank first": Layout(lambda step, part: f"w{part}_{100 * step}.h5"),
    "slots in turns": Layout(lambda step, part: f"ckpt/state-{step % 3}-{part}.h5", slots=3),
    "declared parts": Layout(lambda step, part: f"snap_{step:03}.{part}.hdf5", declares=True),
    "a folder for each step": Layout(
        lambda step, part: f"snapdir_{step:03}/snap_{step:03}.{part}.hdf5", declares=True
    ),
    "unlike files": Layout(
        lambda step, part: f"step_{step}/{FILES[part]}.h5", is_known_by_folder=True
    ),
    "a folder for each writer": Layout(lambda step, part: f"rank{part}/state_{step:04}.h5"),
    "spread over subfolders": Layout(
        lambda step, part: f"group_{part // 2}/state.it_{64 * step}.file_{part}.h5"
    ),
    "virtual masters": Layout(
        lambda step, part: f"set_s{step}/set_s{step}_p{part}.h5",
        master=lambda step: f"set_s{step}.h5",
    ),
    "masters among their sources": Layout(
        lambda step, part: f"dir_{step:04}/all_{step:04}.{part}.h5",
        master=lambda step: f"dir_{step:04}/all_{step:04}.h5",
    ),
    "linking masters": Layout(
        lambda step, part: f"data/d{step}_{part}.h5",
        master=lambda step: f"main_{step:04}.h5",
        kind_of_master="links",
    ),
}


def values(step: int, part: int, rows: int = ROWS) -> Any:
    return 1 + np.random.default_rng([step, part]).random(rows)


def write_part(path: Path, layout: Layout, step: int, part: int, parts: int) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with h5py.File(path, "w") as file:
        if layout.declares:
            file.create_group("Header").attrs.update(
                Time=0.5 * step,
                BoxSize=1.0,
                MassTable=[0.0, 1.0],
                NumFilesPerSnapshot=parts,
                NumPart_ThisFile=[0, ROWS],
                NumPart_Total=[0, ROWS * parts],
            )
            file["PartType1/Potential"] = values(step, part)
        else:
            file.attrs["time"] = 0.5 * step
            file["rho"] = values(step, part)


def write_master(path: Path, sources: list[Path], layout: Layout, step: int) -> None:
    names = [os.path.relpath(source, path.parent) for source in sources]
    with h5py.File(path, "w") as file:
        file.attrs["time"] = 0.5 * step
        if layout.kind_of_master == "links":
            for part, name in enumerate(names):
                file[f"rho{part}"] = h5py.ExternalLink(name, "/rho")
            return
        whole = h5py.VirtualLayout((len(names), ROWS), "f8")
        for part, name in enumerate(names):
            whole[part] = h5py.VirtualSource(name, "rho", (ROWS,))
        file.create_virtual_dataset("rho", whole)


def spoil(path: Path, how: str, layout: Layout, step: int, part: int, parts: int) -> None:
    if how == "missing":
        path.unlink()
    elif how == "stale":
        write_part(path, layout, max(step - (layout.slots or 1), 0), part, parts)
    else:
        os.truncate(path, {"cut": path.stat().st_size - 900, "empty": 0, "headless": 500}[how])


def spoilt_run(folder: Path, title: str, rng: random.Random) -> dict[str, Any]:
    layout = LAYOUTS[title]
    parts = rng.randint(2, 4)
    last = rng.randint(4, 11)
    steps = range(last + 1 - (layout.slots or rng.randint(3, 4)), last + 1)
    allowed: list[str] = []
    done = []
    for step in steps:
        paths = [folder / layout.name(step, part) for part in range(parts)]
        for part, path in enumerate(paths):
            write_part(path, layout, step, part, parts)
        known_by = paths[0].parent if layout.is_known_by_folder else paths[0]
        if layout.master:
            known_by = folder / layout.master(step)
            write_master(known_by, paths, layout, step)
        # Only the sets before it tell how many files an undeclared one should have.
        ways = ["cut", "empty", "headless", "stale"] + ["missing"] * (step > steps[0])
        if rng.random() < (0.8 if step == last else 0.3):
            how = rng.choice(ways)
            part = rng.randrange(parts)
            spoil(paths[part], how, layout, step, part, parts)
            done.append(f"{how} part {part} of step {step}")
        else:
            allowed = [str(known_by)]
    return {"folder": str(folder), "allowed": allowed, "what": f"{title}: {', '.join(done)}"}


RANKS = 4
FIELDS = 6
FIELD_ROWS = 20_000


def rank_file(folder: Path, has_slots: bool, step: int, rank: int) -> Path:
    return folder / f"dump-{step % 2 if has_slots else step:05}-{rank:04}.h5"


def write_for_ever(folder: Path, variant: int, rank: int, barrier: Any, finished: Any) -> None:
    for step in range(1, 200):
        path = rank_file(folder, variant % 2 == 1, step, rank)
        with h5py.File(path, "w", libver="latest" if variant % 3 == 0 else None) as file:
            file.attrs["time"] = 0.5 * step
            for field in range(FIELDS):
                file[f"u{field}"] = values(step, rank * FIELDS + field, FIELD_ROWS)
                if variant % 5 < 2:
                    file.flush()
        barrier.wait()
        finished.value = step


def step_if_whole(folder: Path, has_slots: bool, step: int) -> bool:
    try:
        for rank in range(RANKS):
            with h5py.File(rank_file(folder, has_slots, step, rank)) as file:
                for field in range(FIELDS):
                    expected = values(step, rank * FIELDS + field, FIELD_ROWS)
                    if not np.array_equal(file[f"u{field}"], expected):
                        return False
    except (OSError, KeyError, RuntimeError):
        return False
    return True


def killed_run(folder: Path, variant: int, rng: random.Random) -> dict[str, Any]:
    folder.mkdir()
    context = multiprocessing.get_context("fork")
    barrier = context.Barrier(RANKS)
    finished = context.RawValue("i", 0)
    ranks = [
        context.Process(target=write_for_ever, args=(folder, variant, rank, barrier, finished))
        for rank in range(RANKS)
    ]
    for process in ranks:
        process.start()
    deadline = time.monotonic() + 60
    while finished.value < 2 and time.monotonic() < deadline:
        time.sleep(0.001)
    time.sleep(rng.uniform(0, 0.03))
    for process in ranks:
        os.kill(process.pid or 0, signal.SIGKILL)
    for process in ranks:
        process.join()
    # The ranks may have closed one more step than they had time to tell.
    has_slots = variant % 2 == 1
    steps = [finished.value, finished.value + 1]
    whole = [step for step in steps if step_if_whole(folder, has_slots, step)]
    allowed = [str(rank_file(folder, has_slots, step, 0)) for step in whole]
    return {"folder": str(folder), "allowed": allowed, "what": f"killed after step {steps[0]}"}


def main() -> None:
    job, folder, count = sys.argv[1:4]
    rng = random.Random(int(sys.argv[4]) if len(sys.argv) > 4 else 2026)
    titles = list(LAYOUTS)
    for number in range(int(count)):
        run = Path(folder) / f"case-{number}"
        if job == "killed":
            print(json.dumps(killed_run(run, number, rng)), flush=True)
        else:
            print(json.dumps(spoilt_run(run, titles[number % len(titles)], rng)))


if __name__ == "__main__":
    main()
