"""A document as a PDF, by Typst or by an installed LaTeX."""

import re
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from derive_reports import fonts, latex
from derive_reports import typst as typst_printer
from derive_reports.document import Document
from derive_reports.glyphs import NAMED_LETTERS, SIGNS

if TYPE_CHECKING:
    from typst import Fonts

_LATEX_SECONDS = 180
_NO_GLYPH = r"(?:Derive: no font for |Missing character: There is no \S+ \(U\+)(\w+)"
# What the fonts inside Typst are known to have, besides Latin-1.
_EMBEDDED = {*NAMED_LETTERS.values(), *(glyph.unicode for glyph in SIGNS.values()), *"–—‘’“”\u200b"}


class PdfError(Exception):
    """The engine is missing or failed. The message is for the user."""


@dataclass(frozen=True)
class Pdf:
    data: bytes
    warnings: tuple[str, ...] = ()


def render(document: Document, engine: str = "typst") -> Pdf:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for file_name, data in document.figure_files().items():
            (folder / file_name).write_bytes(data)
        return {"typst": _by_typst, "latex": _by_latex}[engine](document, folder)


def _by_typst(document: Document, folder: Path) -> Pdf:
    import typst

    source = typst_printer.document(document)
    rare = "".join(sorted({c for c in source if c > "ÿ"} - _EMBEDDED))
    # Searching the system's fonts takes time, and only rare characters need them.
    found = fonts.installed() if rare else typst.Fonts(include_system_fonts=False)
    if document.language == "zh" and fonts.chinese() is None:
        raise PdfError(fonts.NO_CHINESE)
    main = folder / "report.typ"
    main.write_text(source, encoding="utf-8", errors="replace")
    try:
        data = typst.compile(main, font_paths=found)
    except typst.TypstError as error:
        raise PdfError(f"Typst could not make the PDF: {error.message}") from error
    return Pdf(data, _glyph_warnings(_without_font(rare, found)))


def _without_font(characters: str, found: "Fonts") -> str:
    """Typst drops a glyph that no font has without a word, except in PDF/A. So bisect in that."""
    import typst

    if not characters:
        return ""
    probe = f"#set document(date: datetime.today())\n#{typst_printer.string(characters)}"
    try:
        typst.compile(probe.encode(errors="replace"), font_paths=found, pdf_standards=["a-2b"])
    except typst.TypstError:
        if len(characters) == 1:
            return characters
        half = len(characters) // 2
        first = _without_font(characters[:half], found)
        return first if len(first) >= 5 else first + _without_font(characters[half:], found)
    return ""


def _glyph_warnings(missing: str) -> tuple[str, ...]:
    if not missing:
        return ()
    examples = ", ".join(f"{character} (U+{ord(character):04X})" for character in missing[:5])
    return (
        f"The PDF cannot show some characters, such as {examples}. "
        "Install a font that has them, for example Noto Serif CJK.",
    )


def _by_latex(document: Document, folder: Path) -> Pdf:
    source = latex.document(document)
    (folder / "report.tex").write_text(source, encoding="utf-8", errors="replace")
    engines = ["lualatex", "pdflatex"] if latex.needs_unicode_engine(source) else ["pdflatex"]
    engines = ["lualatex"] if document.language == "zh" else engines
    program = next(filter(None, map(shutil.which, engines)), None)
    if program is None:
        raise PdfError(f"{engines[0]} was not found. Install TeX Live, or use --engine typst.")
    log = _run_latex(program, folder)
    if re.search("Rerun (LaTeX|to get)", log):
        log = _run_latex(program, folder)
    missing = [chr(int(point, 16)) for point in re.findall(_NO_GLYPH, log)]
    overfull = tuple(f"LaTeX reports: {line}" for line in re.findall(r"Overfull \\.*", log))
    warnings = _glyph_warnings("".join(dict.fromkeys(missing))) + overfull
    return Pdf((folder / "report.pdf").read_bytes(), warnings)


def _run_latex(program: str, folder: Path) -> str:
    options = ["-no-shell-escape", "-interaction=nonstopmode", "-halt-on-error"]
    try:
        done = subprocess.run(
            [program, *options, "report.tex"],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_LATEX_SECONDS,
        )
    except subprocess.TimeoutExpired as error:
        raise PdfError(f"LaTeX did not finish in {_LATEX_SECONDS} s.") from error
    if done.returncode:
        causes = re.findall(r"(?m)^! (.*)", done.stdout.decode(errors="replace"))
        cause = causes[0] if causes else f"exit status {done.returncode}"
        if "No Chinese font" in cause:
            raise PdfError(fonts.NO_CHINESE)
        raise PdfError(f"LaTeX failed ({cause}). --engine typst needs no TeX packages.")
    return (folder / "report.log").read_text(encoding="utf-8", errors="replace")
