"""Time whole `derive` processes against the imports that they cannot avoid.

python benchmarks/commands.py [--repeats N]
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

DERIVE = str(Path(sys.executable).with_name("derive"))
# A command, the library whose import is its yardstick, and the most that their ratio may be.
CASES = [
    (["show", "soft-margin-svm"], "sympy", 2),
    (["run", "soft-margin-svm"], "cvxpy", 4.5),
]


def seconds(command: list[str], folder: str) -> float:
    start = time.perf_counter()
    subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def medians(commands: list[list[str]], repeats: int) -> list[float]:
    """The commands take turns, so that a busy spell slows each. The first turn fills caches."""
    with tempfile.TemporaryDirectory() as folder:
        turns = [[seconds(each, folder) for each in commands] for _ in range(repeats + 1)]
    return [statistics.median(times) for times in zip(*turns[1:], strict=True)]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=7)
    repeats, missed = parser.parse_args().repeats, False
    for arguments, library, limit in CASES:
        commands = [[DERIVE, *arguments], [sys.executable, "-c", f"import {library}"]]
        ours, yardstick = medians(commands, repeats)
        ratio = ours / yardstick
        missed |= ratio > limit
        print(
            f"derive {' '.join(arguments)}: {ours:.2f} s, import {library}: {yardstick:.2f} s, "
            f"ratio {ratio:.2f} (at most {limit})"
        )
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
