"""Measure the checker: how many planted slips it refutes, and how long it takes.

python benchmarks/checking.py [mutants] [rewrites] [pairs] [speed] [--count N] [--seed N]
python benchmarks/checking.py --documents FILE...

The exit status is 1 if a true formula is called wrong, or a time misses its target.
"""

import argparse
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from itertools import permutations
from pathlib import Path

from commands import DERIVE, medians

from derive.documents import load, read_document

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from mutants import BLOCK, FOLDER, PAGES, Variant, mutants, rewrites, sample

TIMED = ("weighted-svm.md", "least-squares.md", "least-norm.md")  # 20 displays in all


def tally(variants: list, expected: str) -> Counter[str]:
    counts: Counter[str] = Counter()
    with ProcessPoolExecutor() as pool:
        for variant, outcome in zip(variants, pool.map(Variant.outcome, variants), strict=True):
            counts[outcome] += 1
            if outcome != expected:
                print(f"  {outcome} ({variant.kind}) {variant.name}", flush=True)
    return counts


def of_mutants(count: int, seed: int) -> bool:
    counts = tally(sample([m for page in PAGES for m in mutants(page)], count, seed), "wrong")
    print(f"{counts.total()} mutants: {dict(counts)}")
    return True


def of_rewrites(count: int, seed: int) -> bool:
    counts = tally(sample([r for page in PAGES for r in rewrites(page)], count, seed), "accepted")
    print(f"{counts.total()} rewrites: {dict(counts)}")
    return not counts["wrong"]


class Pair(Variant):
    """Two true pages in one file, which use the same letters for different things."""

    @property
    def name(self) -> str:
        return self.page.name


def of_pairs(count: int, seed: int) -> bool:
    texts = {page: page.read_text("utf-8") for page in PAGES if page.suffix == ".md"}
    pairs = [
        Pair(second, f"after {first.name}", "", f"{texts[first]}\n{texts[second]}", "")
        for first, second in permutations(texts, 2)
    ]
    counts = tally(sample(pairs, count, seed), "accepted")
    print(f"{counts.total()} pairs: {dict(counts)}")
    return not counts["wrong"]


def speed(_count: int, _seed: int) -> bool:
    text = "\n".join((FOLDER / "pages" / name).read_text("utf-8") for name in TIMED)
    # Each copy has another letter for the weights, so that no cache makes it cheaper.
    copies = [
        re.sub(r"\\mathbf\{w\}|\\beta|\\nu", lambda m, k=k: f"{{{m[0]}_{{{k}{k}}}}}", text)
        for k in range(1, 10)
    ]
    with tempfile.TemporaryDirectory() as folder:
        short, long = Path(folder, "short.md"), Path(folder, "long.md")
        short.write_text(text, "utf-8")
        long.write_text("\n".join([text, *copies]), "utf-8")
        commands = [[DERIVE, "check", str(file)] for file in (short, long)]
        one, ten, sympy = medians([*commands, [sys.executable, "-c", "import sympy"]], 5)
    count = len(list(BLOCK.finditer(text)))
    print(f"{count} formulas: {one:.2f} s, {one / sympy:.1f} times import sympy")
    print(f"{10 * count} formulas: {ten:.2f} s, {ten / one:.1f} times as long (at most 12)")
    return ten <= 12 * one


def of_documents(files: list[Path]) -> bool:
    """Each is checked once. A `NAME.macros.tex` beside it holds its macros."""
    (sympy,) = medians([[sys.executable, "-c", "import sympy"]], 5)
    seconds, displays = [], 0
    for file in files:
        macros = file.with_suffix(".macros.tex")
        options = ["--macros", str(macros)] if macros.exists() else []
        start = time.perf_counter()
        subprocess.run([DERIVE, "check", str(file), *options], capture_output=True, check=False)
        seconds.append(time.perf_counter() - start)
        displays += sum(each.display for each in read_document(load(file)).formulas)
    ratio = sum(seconds) / displays / sympy
    print(f"{displays} formulas: {ratio:.2f} times import sympy each (at most 0.3)")
    print(f"the slowest of {len(files)} documents: {max(seconds):.1f} s (at most 30)")
    return ratio <= 0.3 and max(seconds) <= 30


def main() -> int:
    parts = {"mutants": of_mutants, "rewrites": of_rewrites, "pairs": of_pairs, "speed": speed}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts), metavar="PART")
    parser.add_argument("--count", type=int, default=10_000, help="default: all")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--documents", type=Path, nargs="+", help="time these instead")
    given = parser.parse_args()
    if given.documents:
        return int(not of_documents(given.documents))
    met = [parts[name](given.count, given.seed) for name in given.parts]
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
