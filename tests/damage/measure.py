"""How often a deep check passes a damaged file, and how often it warns of a healthy one.

Usage: measure.py DUMPVIEW FOLDER MIB TRIALS SEED [CORPUS]

FOLDER has sph_100.sham, sph_110.sham, bulk_100.vlsv and bulk_110.vlsv, which get new values.
"""

import json
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import healthy
import numpy as np
import realistic
from realistic import Checkpoint, Places

PAGE = 4096
STRIPE = 16 * PAGE
STEPS = (100, 110)
EVIDENCE = {"zero_run", "text", "random_bytes", "stale_bytes", "repeated_bytes", "absurd_value"}

Writes = list[tuple[int, bytes]]


def read(path: Path, at: int, size: int) -> bytes:
    with path.open("rb") as file:
        file.seek(at)
        return file.read(size)


@dataclass
class Vandal:
    """Draws damage for a checkpoint, at places that are even over its bytes."""

    previous: Checkpoint
    current: Checkpoint
    random: np.random.Generator

    def page(self, size: int) -> int:
        pages = (self.current.path.stat().st_size - size) // PAGE
        return PAGE * int(self.random.integers(pages))

    def share(self) -> Places:
        sizes = np.array([sum(b - a for a, b in it) for it in self.current.shares])
        return self.current.shares[self.random.choice(len(sizes), p=sizes / sizes.sum())]

    def zeroed_page(self) -> Writes:
        return [(self.page(PAGE), bytes(PAGE))]

    def zeroed_stripe(self) -> Writes:
        return [(self.page(STRIPE) // STRIPE * STRIPE, bytes(STRIPE))]

    def unwritten_share(self) -> Writes:
        return [(start, bytes(end - start)) for start, end in self.share()]

    def unwritten_end(self) -> Writes:
        places, writes = self.share(), []
        most = max(sum(end - start for start, end in places), 2048)
        left = int(2048 * (most / 2048) ** self.random.random()) // 8 * 8
        for start, end in reversed(places):
            size = min(left, end - start)
            writes.append((end - size, bytes(size)))
            left -= size
        return writes

    def random_bytes(self) -> Writes:
        return [(self.page(PAGE), self.random.bytes(PAGE))]

    def text(self) -> Writes:
        numbers = self.random.random((PAGE // 16, 2))
        line = str(
            self.random.choice(
                [
                    "step {n}: t = {a:.6e}, dt = {b:.3e}, all ranks done\n",
                    "{a:15.8e} {b:15.8e}\n",
                    "│ rank {n:5} │ {a:8.3f} µs │ \x1b[32mInfo\x1b[0m {b:.1%}\n",
                ]
            )
        )
        log = "".join(line.format(n=n, a=a, b=b) for n, (a, b) in enumerate(numbers))
        return [(self.page(PAGE), log.encode()[:PAGE])]

    def stale_stripe(self) -> Writes:
        at = self.page(STRIPE)
        return [(at, read(self.previous.path, at, STRIPE))]

    def repeated_stripe(self) -> Writes:
        return [(self.page(STRIPE), read(self.current.path, self.page(STRIPE), STRIPE))]


DAMAGE: list[tuple[str, Callable[[Vandal], Writes], int]] = [
    ("an aligned 4 KiB page of zeros", Vandal.zeroed_page, 5),
    ("an aligned 64 KiB stripe of zeros", Vandal.zeroed_stripe, 2),
    ("one rank's share unwritten", Vandal.unwritten_share, 15),
    ("the end of its share unwritten", Vandal.unwritten_end, 25),
    ("4 KiB of random bytes", Vandal.random_bytes, 10),
    ("4 KiB of text", Vandal.text, 10),
    ("64 KiB of the previous checkpoint", Vandal.stale_stripe, 15),
    ("64 KiB from elsewhere in the file", Vandal.repeated_stripe, 15),
]


@contextmanager
def damaged(vandal: Vandal, draw: Callable[[Vandal], Writes]) -> Iterator[Writes]:
    """Applies damage that changes some byte, and undoes it afterwards."""
    path = vandal.current.path
    while True:
        writes = draw(vandal)
        before = [(at, read(path, at, len(data))) for at, data in writes]
        if before != writes:
            break

    def apply(writes: Writes) -> None:
        with path.open("r+b") as file:
            for at, data in writes:
                file.seek(at)
                file.write(data)

    apply(writes)
    yield writes
    apply(before)


def check(program: str, *words: object) -> list[Any]:
    command = [program, "check", "--deep", "--json", *map(str, words)]
    done = subprocess.run(command, capture_output=True, check=False)
    return [json.loads(line) for line in done.stdout.splitlines()]


def runs(program: str, folder: Path, size: int, seed: int) -> dict[str, list[Checkpoint]]:
    makers: dict[str, Callable[[int], Checkpoint]] = {
        "SPH": lambda n: realistic.sph(program, folder / f"sph_{n}.sham", seed, n),
        "VLSV": lambda n: realistic.bulk(program, folder / f"bulk_{n}.vlsv", seed, n),
        "particles": lambda n: realistic.particles(folder / f"p_{n}.h5", size, seed, n),
        "grids": lambda n: realistic.grids(folder / f"g_{n}.h5", size, seed, n, False),
        "chunks": lambda n: realistic.grids(folder / f"c_{n}.h5", size, seed, n, True),
    }
    return {name: [make(step) for step in STEPS] for name, make in makers.items()}


def print_misses(program: str, made: dict[str, list[Checkpoint]], trials: int, seed: int) -> None:
    print(f"          `ok` in {trials} trials a format, in %: alone / with --previous")
    print(f"{'':44}" + "".join(f"{name:>11}" for name in [*made, "all"]))
    for row, (title, draw, target) in enumerate(DAMAGE):
        passed = np.zeros((len(made), 2))
        for column, (previous, current) in enumerate(made.values()):
            vandal = Vandal(previous, current, np.random.default_rng([seed, row, column]))
            for _ in range(trials):
                with damaged(vandal, draw):
                    for nth, words in enumerate([[], ["--previous", previous.path]]):
                        (report,) = check(program, current.path, *words)
                        passed[column, nth] += report["verdict"] == "ok"
        rates = 100 * np.vstack([passed, passed.mean(axis=0)]) / trials
        is_met = rates[-1, int(draw is Vandal.stale_stripe)] <= target
        figures = "".join(f"{f'{alone:.0f} / {beside:.0f}':>11}" for alone, beside in rates)
        outcome = "met   " if is_met else "MISSED"
        print(f"  {outcome}  {title:34}{figures}  (target: {target})", flush=True)


def print_alarms(title: str, reports: list[Any]) -> None:
    alarms = [
        f"          {report['path']}: {finding['message']}"
        for report in reports
        for finding in report["findings"]
        if finding["severity"] != "note" and finding["code"].removeprefix("data.") in EVIDENCE
    ]
    outcome = "met   " if reports and not alarms else "MISSED"
    print(f"  {outcome}  false alarms, {title}: {len(alarms)} in {len(reports)} checks")
    print(*alarms, sep="\n", end="\n" * bool(alarms))


def main(program: str, place: str, mib: str, trials: str, seed: str, *corpus: str) -> None:
    folder = Path(place)
    made = runs(program, folder, int(mib) << 20, int(seed))
    print_misses(program, made, int(trials), int(seed))
    intact = [
        report
        for previous, current in made.values()
        for words in ([previous.path], [current.path, "--previous", previous.path])
        for report in check(program, *words)
    ]
    print_alarms("the same files undamaged", intact)
    hard = []
    for side in (64, 48):
        with tempfile.TemporaryDirectory(dir=folder) as cases:
            healthy.write(Path(cases), int(seed), side)
            hard += check(program, "-r", cases)
    print_alarms("hard cases", hard)
    if corpus:
        print_alarms("the corpus", check(program, "-r", *corpus))


if __name__ == "__main__":
    main(*sys.argv[1:])
