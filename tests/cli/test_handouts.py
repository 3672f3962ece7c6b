"""Language, worked example, slides, exercises and plain code, from the command line."""

import json
import re
import shutil
import subprocess
import unicodedata
from pathlib import Path

import pytest

from derive_reports import fonts

ALL = ("--worked", "--slides", "--exercise", "--plain")
needs_tex = pytest.mark.skipif(not shutil.which("lualatex"), reason="TeX is not installed")
needs_poppler = pytest.mark.skipif(not shutil.which("pdftotext"), reason="no pdftotext")
needs_font = pytest.mark.skipif(not fonts.chinese(), reason="no Chinese font")
HOSTILE = r'50% #1 a_b \input{x} """ #set *s* 变量'
PAPER = r"""\documentclass{article}
\newcommand{\vw}{\bm{w}} \newcommand{\vect}[1]{\mathbf{#1}} \newcommand{\norm}[1]{\left\|#1\right\|}
\newcommand{\unused}{\input{secret}} \newcommand{\par}{\xi}
\title{Margins \& slacks\thanks{A footnote.}}
\begin{document}
\[ \min_{\vw, b, \xi} \frac12 \norm{\vw}^2 + C \sum_{i=1}^m \xi_i \quad \text{s.t.} \quad
   y_i (\vw^T \vect{x}_i + b) \ge 1 - \xi_i, \quad \xi_i \ge 0 \tag{3.1} \] with $C > 0$. Let
\[ \mathcal{L}(\vw, b, \xi, \alpha, \mu) = \frac12 \norm{\vw}^2 + \dots \]
\end{document}"""


def pages(path):
    done = subprocess.run(["pdftotext", "-layout", path, "-"], capture_output=True, check=True)
    text = unicodedata.normalize("NFC", done.stdout.decode())  # LuaLaTeX names some glyphs twice
    return [re.sub(r"\s", "", page) for page in text.split("\f")[:-1]]


def run(derive, *arguments):
    done = derive("run", *arguments, "-o", "out", "--json").json
    assert not [each for each in done["warnings"] if re.search("LaTeX|PDF", each["message"])]
    return done


@needs_font
@needs_poppler
@pytest.mark.parametrize(
    "engine", ["typst", pytest.param("latex", marks=[needs_tex, pytest.mark.slow])]
)
def test_everything_at_once_in_chinese(derive, engine):
    Path("points.json").write_text(json.dumps({"x": [[3, 3], [4, 3], [1, 1]], "y": [1, 1, -1]}))
    options = "--data", "points.json", "--language", "zh", "--engine", engine
    files = run(derive, "hard-margin-svm", *options, *ALL)["files"]
    for key in "pdf", "slides", "exercise":
        printed = "".join(pages(files[key]))
        for expected in "拉格朗日函数", "对偶问题", "互补松弛", "支持向量", "=(1/4,0,1/4)", "=−2":
            assert expected in printed
    questions, *solutions = pages(files["exercise"])
    assert "1/4" not in questions and solutions[0].startswith("解答")
    assert "{beamer}" in Path("out/slides.tex").read_text("utf-8")
    assert "\\section{拉格朗日函数}" in Path("out/report.tex").read_text("utf-8")
    assert len(Path(files["plain"]).read_text("utf-8").splitlines()) <= 80


@pytest.mark.slow
@needs_tex
@needs_font
@needs_poppler
@pytest.mark.parametrize("example", ["weight-decay", "max-cut"])
def test_latex_compiles_every_file_and_a_title_stays_text(derive, example):
    text = (Path(__file__).parents[2] / f"derive/examples/{example}.md").read_text("utf-8")
    title = HOSTILE if example == "weight-decay" else HOSTILE[:-3]  # by LuaLaTeX, and by pdfLaTeX
    Path("p.md").write_text(f"# {title}\n" + text.split("\n", 1)[1], "utf-8")
    files = run(derive, "p.md", "--engine", "latex", *ALL)["files"]
    for key in "pdf", "slides", "exercise":
        assert r"50%#1a_b\input{x}" in pages(files[key])[0]
    assert "input" not in Path(files["plain"]).read_text("utf-8")
    derive("run", "ridge", "-o", "out", *ALL)  # each is known as Derive's own


@needs_tex
def test_the_report_has_the_authors_macros_title_and_labels(derive):
    Path("paper.tex").write_text(PAPER)
    run(derive, "paper.tex", "--engine", "latex")
    report = Path("out/report.tex").read_text("utf-8")
    assert r"\def\vw{\boldsymbol{w}}" in report and r"\norm{\vw}^2" in report
    assert r"\vw^T \vect{x}_i" in report and r"\nabla_b \mathcal{L}" in report
    assert r"{\LARGE Margins \& slacks\par}" in report
    assert r"\input" not in report and r"\def\par" not in report
    labels = re.findall(r"\\label\{(.*?)\}", report)
    assert "eq:3.1" in labels and len(set(labels)) == len(labels)
    assert {"eq:3.1"} <= set(re.findall(r"\\eqref\{(.*?)\}", report)) <= set(labels)
    fragment = derive("show", "paper.tex", "--format", "latex").out
    assert not re.search(r"\\(vw|norm|vect|label|eqref)\b", fragment)


@pytest.mark.parametrize("form", ["text", "markdown", "latex"])
def test_show_speaks_chinese_and_needs_no_font(derive, form, monkeypatch):
    monkeypatch.setattr(fonts, "chinese", pytest.fail)
    printed = derive("show", "soft-margin-svm", "--language", "zh", "--format", form).out
    assert "互补松弛" in printed and "foreign" not in printed
    assert not re.search(r"\b(the|and|if|is)\b", printed)


def test_without_a_chinese_font_nothing_is_written(derive, monkeypatch):
    monkeypatch.setattr(fonts, "chinese", lambda: None)
    done = derive("run", "linear-program", "--language", "zh", "-o", "out", status=2)
    assert "fonts-noto-cjk" in done.err and not Path("out").exists()


@needs_tex
def test_latex_too_says_which_font_to_install(derive, monkeypatch):
    monkeypatch.setattr(fonts, "CHINESE", ("lmroman-none.otf",))
    options = "--language", "zh", "--engine", "latex", "-o", "out"
    assert "fonts-noto-cjk" in derive("run", "linear-program", *options, status=2).err


def test_an_unknown_language_lists_the_known_ones(derive):
    assert re.search("en.*zh", derive("show", "ridge", "--language", "fr", status=2).err)


@pytest.mark.parametrize("name", ["slides.pdf", "exercise.tex", "plain.py"])
def test_a_users_file_is_not_overwritten(derive, name):
    Path(name).write_text("mine")
    done = derive("run", "portfolio", "-o", ".", "--slides", "--exercise", "--plain", status=2)
    assert name in done.err and Path(name).read_text() == "mine"
    assert not Path("report.pdf").exists()


def test_where_no_short_algorithm_fits_an_earlier_one_does_not_stay(derive):
    run(derive, "portfolio", "--plain")
    Path("kinks.tex").write_text(r"\[ \min_x \|x\|_\infty \text{ s.t. } A x = b \]")
    done = run(derive, "kinks.tex", "--plain")
    assert done["files"]["plain"] is None and not Path("out/plain.py").exists()
    assert "no short algorithm" in done["warnings"][-1]["message"]
