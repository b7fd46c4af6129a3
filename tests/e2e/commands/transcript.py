"""Runs the shell commands of a transcript in a copy of the samples.

    transcript.py compare PROGRAMS FILE    fails unless all that FILE records is still so
    transcript.py record PROGRAMS FILE     prints FILE with the answers of these programs

PROGRAMS is the folder of dumpview and dumpview-mpi. In FILE, a line `$ COMMAND` is followed by
`exit N` and its standard output. Empty lines and those that begin with `#` are comments.
"""

import itertools
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

SAMPLES = Path(__file__).resolve().parents[3] / "assets/samples"

# What stands in a transcript for any value of its type.
ANY_TEXT = "<text>"
ANY_NUMBER = "<number>"
# The keys whose strings are sentences for people.
SENTENCES = {"message", "hint", "lost", "unchecked", "what", "restored", "inferred", "doubts", "notes"}
# The keys whose values depend on the machine.
MEASURED = re.compile(r"host|seconds|(read|write|sync)_(seconds.*|bytes_per_second|samples|cache)")
# The keys whose lists may gain items.
GROWING = {"findings", "notes"}


def run(command: str, programs: Path, folder: Path) -> list[str]:
    """The exit code and the output of a command, as lines."""
    environment = {**os.environ, "PATH": f"{programs}:{os.environ['PATH']}"}
    shell = ["bash", "-o", "pipefail", "-c", command]
    done = subprocess.run(
        shell, cwd=folder, env=environment, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, check=False
    )
    return [f"exit {done.returncode}", *done.stdout.decode().splitlines()]


def parse(line: str) -> Any:
    return json.loads(line) if line.startswith("{") else line


def blur(value: Any, key: str = "") -> Any:
    """The value without wording and timings."""
    if isinstance(value, dict):
        return {name: blur(item, name) for name, item in value.items()}
    if isinstance(value, list):
        return [blur(item, key) for item in value]
    if isinstance(value, str) and (key in SENTENCES or MEASURED.fullmatch(key)):
        return ANY_TEXT
    if type(value) in (int, float) and MEASURED.fullmatch(key):
        return ANY_NUMBER
    return value


def losses(recorded: Any, today: Any, key: str = "") -> Iterator[str]:
    """What a script could rely on in the recorded value, and no longer can."""
    if isinstance(recorded, dict) and isinstance(today, dict):
        for name, item in recorded.items():
            if name in today:
                yield from losses(item, today[name], name)
            else:
                yield f"the key `{name}` is gone"
    elif key == "ranges" and isinstance(today, list):
        if not cells(today) <= cells(recorded) or bool(today) != bool(recorded):
            yield f"a rescue lost {json.dumps(recorded)}, and now loses {json.dumps(today)}"
    elif isinstance(recorded, list) and isinstance(today, list):
        if len(recorded) == len(today):
            for item, counterpart in zip(recorded, today):
                yield from losses(item, counterpart, key)
        elif key in GROWING:
            remaining = iter(today)
            for item in recorded:
                if all(any(losses(item, candidate, key)) for candidate in remaining):
                    yield f"`{key}` no longer has {json.dumps(item)}"
        else:
            yield f"`{key}` had {len(recorded)} items, and now has {len(today)}"
    elif not is_same_scalar(recorded, today):
        yield f"`{key}` was {json.dumps(recorded)}, and is now {json.dumps(today)}"


def cells(boxes: list[dict[str, list[int]]]) -> set[tuple[int, ...]]:
    """The indices in the boxes that a rescue loses. A later release may save more."""
    sides = ([range(at, at + n) for at, n in zip(box["start"], box["extent"])] for box in boxes)
    return {index for axes in sides for index in itertools.product(*axes)}


def is_same_scalar(recorded: Any, today: Any) -> bool:
    if recorded == ANY_TEXT:
        return isinstance(today, str)
    if recorded == ANY_NUMBER:
        return type(today) in (int, float)
    # To Python, 1, 1.0 and true are equal.
    return type(recorded) is type(today) and recorded == today


def is_comment(line: str) -> bool:
    return not line or line.startswith("#")


def compare(lines: list[str], programs: Path, folder: Path) -> None:
    steps: list[tuple[str, list[str]]] = []
    for line in lines:
        if line.startswith("$ "):
            steps.append((line[2:], []))
        elif not is_comment(line):
            steps[-1][1].append(line)
    broken = 0
    for command, recorded in steps:
        today = run(command, programs, folder)
        found = list(losses([*map(parse, recorded)], [*map(parse, today)], "the answer"))
        if found:
            broken += 1
            print(f"$ {command}", *dict.fromkeys(found), sep="\n    ")
    print(f"{broken} of {len(steps)} answers have changed")
    sys.exit(1 if broken or not steps else 0)


def record(lines: list[str], programs: Path, folder: Path) -> None:
    for line in lines:
        if is_comment(line):
            print(line)
        elif line.startswith("$ "):
            print(line)
            for answer in map(parse, run(line[2:], programs, folder)):
                print(answer if isinstance(answer, str) else json.dumps(blur(answer), separators=(",", ":")))


def main() -> None:
    action, programs, transcript = sys.argv[1:]
    lines = Path(transcript).read_text().splitlines()
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(SAMPLES, folder, dirs_exist_ok=True)
        {"compare": compare, "record": record}[action](lines, Path(programs).resolve(), Path(folder))


if __name__ == "__main__":
    main()
