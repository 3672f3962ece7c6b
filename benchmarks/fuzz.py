"""Fuzz the reader and the derivation: any text must give a result or a message, and quickly.

    python benchmarks/fuzz.py --minutes 20 --seed 0

Half of the texts come from a grammar; the others are bundled examples with damaged bytes.
"""

from __future__ import annotations

import argparse
import re
import resource
import signal
import sys
import time
import traceback
from collections import Counter
from pathlib import Path
from random import Random

from derive.documents import decode
from derive.duality import derive
from derive.errors import InputError
from derive.lowering import solver_source
from derive.narration.declarations import problem_file
from derive.semantics import read_problem

ROOT = Path(__file__).resolve().parent.parent
SECONDS, MEMORY = 20, 4 << 30
GRAMMAR = {
    "TEXT": [
        "$$ HEAD E $$ FACTS",
        r"\[ HEAD E \text{ s.t. } CS \] FACTS",
        "$f(u) = E$ $$ HEAD f(E) + E $$",
    ],
    "HEAD": [
        r"\min_{w}",
        r"\min_{w, b}",
        r"\max_{w, \xi}",
        r"\min_{w \ge 0}",
        r"\min",
        r"\min_{W}",
    ],
    "CS": ["CON", "CON, CON", r"CON \\ CON, i = 1, \dots, m", r"CON \quad \forall i"],
    "CON": ["E REL E", "E REL NUM", r"NUM \le E \le E", r"w \in SET"],
    "REL": ["=", r"\le", r"\ge", "<", r"\succeq", r"\ne"],
    "SET": [
        r"\mathbb{R}^n",
        r"R^{m \times n}",
        r"\{-1, 1\}",
        "[0, 1]",
        "R^{n+1}_+",
        "S^n_{++}",
        "R^3",
    ],
    "FACTS": [
        "",
        "$C > 0$",
        r"$SYM \in SET$, $SYM REL NUM$",
        r"$C > 0$, $P \succ 0$, $x_i \in R^n$",
    ],
    "E": ["T", "T", "T", "T + T", "T - T", "T + T + T"],
    "T": [
        *["SYM", "SYM", "NUM", "AFF", "AFF", "NUM T", "C T", "SYM T", "(E)", "(E)^NUM", "(AFF)^2"],
        *[
            r"\frac{E}{E}",
            r"\|VEC\|_NORM",
            r"\|VEC\|^2",
            "|E|",
            r"FUN(E)",
            "e^{E}",
            "[E]_+",
            "w^T P w",
        ],
        *[
            r"\sum_{i=1}^m T",
            r"\sum_i (E)",
            r"\sum_{j \le i} T",
            r"\max_i T",
            r"\max(E, E)",
            "(E)^T",
        ],
        *[
            r"\sum_i FUN(AFF)",
            r"\sum_i [AFF]_+",
            r"\langle VEC, VEC \rangle",
            r"\sqrt{E}",
            "(VEC)_j",
        ],
    ],
    "AFF": ["w^T x_i", "y_i - w^T x_i - b", "1 - y_i w^T x_i", "c^T w", "w_j", r"\xi_i", "b + NUM"],
    "VEC": ["w", "Xw - y", "w - c", "X^T X w", r"\xi", "P^{-1} w", "W_{j,:}", "XW", r"\mathbf{1}"],
    "SYM": [
        "w",
        "b",
        "C",
        "x_i",
        "y_i",
        r"\xi_i",
        "w_j",
        "w_{j+1}",
        "w_1",
        "X",
        "P",
        "I",
        "e",
        "m",
        "i",
    ],
    "FUN": [
        r"\log",
        r"\exp",
        r"\operatorname{huber}",
        r"\operatorname{diag}",
        r"\mathrm{tr}",
        "L",
        r"\sigma",
    ],
    "NORM": ["0", "1", "2", r"\infty", "F", "3"],
    "NUM": ["0", "1", "2", "{-1}", "0.5", r"{\frac12}", "{60}"],
}
RULE = re.compile(
    rf"(?<![A-Za-z\\])(?:(?<!\^)T|{'|'.join(sorted({*GRAMMAR} - {'T'}))})(?![A-Za-z])"
)


def grown(rule: str, random: Random, depth: int = 0) -> str:
    def expand(found: re.Match[str]) -> str:
        choices = GRAMMAR[found[0]]
        return grown(random.choice(choices if depth < 5 else choices[:2]), random, depth + 1)

    return RULE.sub(expand, rule)


def damaged(seeds: list[bytes], random: Random) -> bytes:
    content = bytearray(random.choice(seeds))
    for _ in range(random.choice((1, 1, 2, 3, 8))):
        at, other = random.randrange(len(content) + 1), random.choice(seeds)
        start = random.randrange(len(other))
        pieces = (
            b"",
            bytes([random.choice(b"{}_^$\\|()[],&'0129ijmn-+= \n\xff")]),
            other[start : start + random.randint(1, 30)],
        )
        content[at : at + random.choice((0, 1, 1, 2, 6))] = random.choice(pieces)
    return bytes(content)


def outcome(content: bytes) -> str:
    stage = "refused by the reader"
    try:
        problem = read_problem(decode("fuzz.md", content))
        stage = "refused by the derivation"
        derivation = derive(problem)
        stage = "refused by the solver"
        problem_file(derivation.dual or problem)
        solver_source(derivation)
    except InputError as error:
        str(error)
        return stage
    return "derived"


def too_slow(*_: object) -> None:
    raise TimeoutError(f"more than {SECONDS} s")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=20, help="of processor time")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))
    signal.signal(signal.SIGPROF, too_slow)
    seeds = [path.read_bytes() for path in sorted((ROOT / "derive/examples").glob("*.md"))]
    seeds += [
        b.partition(b"\n")[2]
        for b in (ROOT / "tests/duality/problems.txt").read_bytes().split(b"\n% ")
    ]
    random, tally, faults = Random(args.seed), Counter[str](), set()
    while time.process_time() < 60 * args.minutes:
        content = grown("TEXT", random).encode() if tally.total() % 2 else damaged(seeds, random)
        signal.setitimer(signal.ITIMER_PROF, SECONDS)
        try:
            tally[outcome(content)] += 1
        except Exception as error:
            tally["FAULT"] += 1
            frames = [
                f
                for f in traceback.extract_tb(error.__traceback__)
                if ".venv" not in f.filename and f.filename.startswith(str(ROOT))
            ]
            file = Path(frames[-1].filename).relative_to(ROOT)
            place = f"{file}:{frames[-1].lineno} {type(error).__name__}"
            if place not in faults:
                faults.add(place)
                print(
                    f"{place}: {str(error)[:100]}\n    {content.decode(errors='replace')!r}",
                    flush=True,
                )
    print(f"{tally.total()} texts: {dict(tally)}")
    return int(bool(faults))


if __name__ == "__main__":
    sys.exit(main())
