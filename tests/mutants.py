"""Seeded slips in the true formulas of some pages, and rewrites that keep their meaning.

Both work on the text with regular expressions, so they share nothing with the reader.
"""

import random
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from derive.checking import check_notes
from derive.errors import Source

FOLDER = Path(__file__).parent / "checking"
PAGES = sorted((FOLDER / "pages").iterdir())
BLOCK = re.compile(
    r"(?s)\$\$.*?\$\$|\\\[.*?\\\]|\\begin\{(equation|align|gather|eqnarray\*)\}.*?\\end\{\1\}"
)
SLIPS = {
    "sign": [(r" \+ ", " - "), (r" - ", " + "), (r"(?<=[=&] )-", ""), (r"(?<== )(?=\\sum)", "-")],
    "factor": [
        (r"\\frac\{1\}\{2\}|\\t?frac12", ""),
        (r"(?<=[ -])2(?= ?[A-Za-z\\])", "3"),
        (r"(?<=[-+=] )(?=\\(?:sum|lambda|alpha|eta|mu|nu)\b)", "2 "),
        (r" [yt](?:_[ijn]|\^\{\([ij]\)\})(?= [a-z\\])", ""),
    ],
    "index": [(r"(?<=_)j", "i"), (r"(?<=_)i(?=.*_j)", "j"), (r"(?<=\^\{\()j", "i")],
    "bound": [
        (r"\\leq?\b", r"\\ge"),
        (r"\\geq?\b", r"\\le"),
        (r"(?<=\\le )C\b|(?<=\\leq )C\b", "2C"),
        (r"(?<=\\sum_\{[ijkn]=)1", "2"),
    ],
}
REWRITES = [
    (r"\\frac\{1\}\{2\}", "0.5"),
    (r"\^T\b", r"^{\\mathsf{T}}"),
    (r"\\sum_", r"\\sum\\limits_"),
    (r"\\\|([^|]+)\\\|", r"\\left\\lVert \1 \\right\\rVert"),
    (r"\\alpha_i y_i", r"y_i \\alpha_i"),
    (r"\\leq?\b", r"\\leqslant"),
    (r"(?<![A-Za-z\\])i(?![A-Za-z])|(?<=_\{)i(?=[jk]\})|(?<=_\{[jk])i(?=\})", "q"),
    (r"\\lambda (\w) ", r"\\lambda \\, \1 "),
    (r"1 - (\\xi_\w|\\tau)", r"-\1 + 1"),
    (r" - \\sum", r" + (-1) \\sum"),
]


@dataclass(frozen=True)
class Variant:
    page: Path
    kind: str
    before: str
    formula: str
    after: str

    @property
    def name(self):
        return f"{self.page.name}: {' '.join(self.formula.split())}"

    def verdicts(self):
        first = self.before.count("\n") + 1
        lines = range(first, first + self.formula.count("\n") + 1)
        checked = check_notes(Source(self.page.name, self.before + self.formula + self.after))
        return [finding for finding in checked.findings if finding.line in lines]

    def outcome(self):
        found = {finding.verdict for finding in self.verdicts()}
        failing = (each for each in ("wrong", "unchecked") if each in found)
        return next(failing, "given" if found == {"given"} else "accepted")


@cache
def true_blocks(page):
    """The text before, in and after each display that holds nothing but true claims."""
    text = page.read_text("utf-8")
    findings, blocks = check_notes(Source(page.name, text)).findings, list(BLOCK.finditer(text))
    found = []
    for block, end in zip(blocks, [*(b.start() for b in blocks[1:]), len(text)], strict=True):
        first = text.count("\n", 0, block.start()) + 1
        own = {f.verdict for f in findings if first <= f.line <= first + block[0].count("\n")}
        if own <= {"proved", "tested"}:
            # The signs of a Lagrangian's multipliers may be stated anywhere below it.
            last = len(text) if re.match(r"\W*L\(", block[0]) else end
            found.append((text[: block.start()], block[0], text[block.end() : last]))
    return found


def mutants(page):
    return [
        Variant(page, kind, before, old[: m.start()] + m.expand(new) + old[m.end() :], after)
        for before, old, after in true_blocks(page)
        for kind, rules in SLIPS.items()
        for pattern, new in rules
        for m in re.finditer(pattern, old)
    ]


def rewrites(page):
    return [
        Variant(page, "rewrite", before, re.sub(pattern, new, old), after)
        for before, old, after in true_blocks(page)
        for pattern, new in REWRITES
        if re.search(pattern, old)
    ]


@cache
def still_true():
    """The mutants that are true as well. The list is model-labelled."""
    lines = (FOLDER / "still-true.txt").read_text("utf-8").splitlines()
    return {line for line in lines if line and not line.startswith("#")}


def sample(variants, count, seed):
    differing = [each for each in variants if each.name not in still_true()]
    return random.Random(seed).sample(differing, min(count, len(differing)))
