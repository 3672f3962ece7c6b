import random
import re
import shutil
import subprocess
import sys

import pytest

from derive_reports import latex, layout, markdown, metrics, pdf, text
from derive_reports.document import (
    Bullets,
    Code,
    Conditions,
    Document,
    Emphasis,
    Equation,
    Heading,
    Listing,
    Note,
    Optimisation,
    Ref,
    Statement,
    Table,
    paragraph,
)
from derive_reports.formula import (
    Accent,
    Cases,
    Letter,
    Operator,
    Root,
    Words,
    call,
    fenced,
    fraction,
    is_kind,
    items,
    joined,
    row,
    script,
)

needs_tex = pytest.mark.skipif(not shutil.which("pdflatex"), reason="TeX is not installed")
needs_poppler = pytest.mark.skipif(not shutil.which("pdftotext"), reason="no pdftotext")
ENGINES = ["typst", pytest.param("latex", marks=needs_tex)]

HOSTILE = r"50% #1 a_b \input{x} $y$ ~^& --flag [z] @ref <l> *s* //c"
SUM = script(Operator("sum"), row("i", "=", 1), "m")
ALPHA, OMEGA = script("alpha", "i"), Letter("omega", "boldsymbol")
SCORE = row(script(OMEGA, sup="top"), script(Letter("x", "mathbf"), "i"), "+", "b")
NORM = row(fraction(1, 2), script(fenced(OMEGA, "||"), sup=2))
EACH = row("i", "=", joined([1, "dots", "m"]))
PROBLEM = Optimisation(
    "min",
    joined([OMEGA, "b"]),
    row(NORM, "+", "C", SUM, script("xi", "i")),
    (Statement(row(script("y", "i"), fenced(SCORE), ">=", 1), EACH), Statement(row("b", ">=", -1))),
    26,
)
TERMS = [
    NORM,
    row(SUM, ALPHA, fenced(row(1, "-", script("y", "i"), fenced(SCORE)))),
    row(fraction("n", row(2, script("gamma", 2))), script(fenced(row(SUM, ALPHA), "||"), 2, 2)),
    row(script("W", sup="top"), "M", Accent(Letter("w"), "vec")),
    call(Operator("log"), row(1, "+", script("e", sup=row("-", "u")))),
    row(Root(Letter("K")), fenced(joined(["Theta", "Y"]), "<")),
    script(fenced(row("a", "-", "b"), "["), "+"),
    fenced(script("x", row("i", "j")), "|"),
]


def long_sum(rng, count):
    return joined(rng.choices(TERMS, k=count), rng.choice("+-"))


def long_displays():
    rng = random.Random(0)
    for count in range(2, 12):
        yield Equation(row("L", "=", long_sum(rng, count), "=", long_sum(rng, 3)), count, EACH)
        inside = script(fenced(long_sum(rng, count), "||"), sup=2)
        yield Optimisation("max", ALPHA, inside, (Statement(row(inside, "<=", 1), EACH),), count)
    yield Equation(row("q", "=", fraction(long_sum(rng, 12), Root(long_sum(rng, 12)))))


def sample():
    cases = Cases(((row(0), row(Words("if "), "u", "<", 0)), (row("u"), Words("otherwise"))))
    blocks = (
        Heading(HOSTILE),
        paragraph("Slater's ", SCORE, " in ", Ref(26), ": ", Emphasis(HOSTILE), " ", Code(HOSTILE)),
        PROBLEM,
        Conditions((Statement(row(ALPHA, "=", cases), EACH, "prox"), Statement(NORM)), 27),
        Bullets((paragraph(HOSTILE), paragraph("[a] α ≤ β é"))),
        Table(("Name", "Text"), ((paragraph(NORM), paragraph(HOSTILE * 4)),)),
        Listing("\\end{verbatim} ```\n  " + "x" * 200),
        Note("Warning", paragraph("/a/long/path" * 15)),
    )
    return Document(HOSTILE, blocks, "subtitle")


def pdf_text(data):
    done = subprocess.run(["pdftotext", "-", "-"], input=data, capture_output=True, check=True)
    return " ".join(done.stdout.decode().split())


def test_latex_of_a_problem_is_what_a_person_types():
    assert latex.display(PROBLEM).splitlines() == [
        r"\begin{aligned}",
        r"\min_{\boldsymbol{\omega},b} \quad & \frac{1}{2} \|\boldsymbol{\omega}\|^2"
        r" + C \sum_{i=1}^m \xi_i \\",
        r"\text{s.t.} \quad & y_i (\boldsymbol{\omega}^\top \mathbf{x}_i + b) \ge 1,"
        r" \quad i = 1, \dots, m \\",
        r"& b \ge -1",
        r"\end{aligned} \tag{26}",
    ]


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        (PROBLEM.objective, "½ ‖ω‖² + C ∑ᵢ ξᵢ"),
        (row(fraction("a", row(2, "n")), "x"), "(a/(2 n)) x"),
        (fraction(row("a", "+", "b"), "c"), "(a + b)/c"),
        (fraction(row("partial", "L"), row("partial", ALPHA)), "∂L/∂αᵢ"),
        (row("-", script("e", sup=row("-", "u"))), "−e^{−u}"),
        (script(script("x", sup=fenced("i")), sup="top"), "(x⁽ⁱ⁾)ᵀ"),
    ],
)
def test_text_is_unambiguous(formula, expected):
    assert text.formula(formula) == expected


def test_lines_fit_and_lose_nothing():
    def content(*formulas):
        return [x for f in formulas for x in items(f) if not is_kind(x, "space", "binary")]

    rng = random.Random(1)
    for count in range(1, 30):
        formula = row("L", "=", long_sum(rng, count))
        lines = layout.lines(Equation(formula))
        assert content(*(f for ln in lines for f in (ln.left, ln.right))) == content(formula)
        widest = max(metrics.width(line.right) for line in lines)
        assert widest + metrics.width(lines[0].left) <= metrics.DISPLAY_WIDTH


def test_the_work_of_breaking_lines_grows_like_the_formula():
    def items_measured(count):
        names = [script("alpha", k) for k in range(100, 100 + count)]
        problem = Optimisation("max", joined(names), joined(names, "+"), ())
        sizes = []

        def measure(formula):
            sizes.append(len(items(formula)))
            return metrics.width(formula)

        _, *lines = layout.lines(problem, layout.Medium(measure, metrics.DISPLAY_WIDTH))
        assert max(metrics.width(row(ln.left, ln.right)) for ln in lines) <= metrics.DISPLAY_WIDTH
        assert [x for line in lines for x in items(line.right) if x in names] == names
        return sum(sizes)

    assert items_measured(200) < 5 * items_measured(50)


@needs_tex
def test_latex_has_no_overfull_box():
    assert pdf.render(Document("t", (*sample().blocks, *long_displays())), "latex").warnings == ()


@needs_poppler
def test_typst_keeps_long_displays_inside_the_margins():
    data = pdf.render(Document("t", (*sample().blocks, *long_displays()))).data
    boxes = subprocess.run(["pdftotext", "-bbox", "-", "-"], input=data, capture_output=True).stdout
    edges = [float(x) for x in re.findall(rb'x(?:Min|Max)="([-\d.]+)"', boxes)]
    assert min(edges) > 68 and max(edges) < 528  # the margins are at 71 pt and 524 pt


@needs_poppler
@pytest.mark.parametrize("engine", ENGINES)
def test_markup_in_a_title_stays_text(engine):
    assert pdf_text(pdf.render(sample(), engine).data).startswith(HOSTILE)


@pytest.mark.slow  # LuaLaTeX first indexes the fonts
@needs_poppler
@pytest.mark.parametrize("engine", ENGINES)
def test_chinese_is_shown_or_warned_of(engine):
    result = pdf.render(Document("松弛变量.md", (Heading("变量"),)), engine)
    assert ("松弛变量" in pdf_text(result.data)) != bool(result.warnings)


@pytest.mark.parametrize("engine", ENGINES)
def test_a_character_that_no_font_has_is_named(engine):
    (warning,) = pdf.render(Document("a \U0003134a b", ()), engine).warnings
    assert "U+3134A" in warning


def test_missing_latex_is_explained(monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(pdf.PdfError, match="--engine typst"):
        pdf.render(sample(), "latex")


def test_markdown_escapes_text_and_tags_displays():
    printed = markdown.document(sample())
    assert printed.startswith(r"# 50% \#1 a\_b &#92;input{x} \$y\$")
    assert "\\tag{26}\n$$" in printed
    assert "````\n\\end{verbatim} ```" in printed


def test_text_printers_import_no_engine():
    printers = "derive_reports.text, derive_reports.markdown, derive_reports.pdf"
    code = f"import sys, {printers}; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert "derive_reports.text" in loaded
    assert not {"jinja2", "typst", "matplotlib", "numpy"} & set(loaded.split())
