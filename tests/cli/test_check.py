"""`derive check`: its options, JSON, report and exit status."""

import shutil
from pathlib import Path

import pytest

TRUE = "We expand\n\n$$(a + b)^2 = a^2 + 2ab + b^2 \\tag{4}$$\n"


def verdicts(done):
    return [entry["verdict"] for entry in done.json["formulas"]]


def test_a_slip_is_shown_with_its_place(derive):
    printed = derive("check", "ridge-notes.md", status=1).out
    assert "ridge-notes.md:9:" in printed
    assert "1 wrong" in printed.splitlines()[-1]


def test_json_of_several_files(derive):
    Path("true.md").write_text(TRUE)
    assert verdicts(derive("check", "true.md", "--json")) == ["proved"]
    answer = derive("check", "true.md", "--json", "ridge-notes.md", status=1).json
    assert list(answer) == ["formulas", "warnings"]
    first, _, slip, _ = answer["formulas"]
    assert (first["file"], first["line"], first["tag"]) == ("true.md", 3, "4")
    assert (slip["file"], slip["line"], slip["verdict"]) == ("ridge-notes.md", 9, "wrong")
    assert slip["counterexample"]["claimed"] != slip["counterexample"]["actual"]
    assert r"2\lambda" in slip["correction"].replace(" ", "")


def test_assume(derive):
    Path("n.md").write_text(r"$$\frac{\partial}{\partial c} \max(c, 0) = 1$$")
    assert verdicts(derive("check", "n.md", "--assume", "c < 0", "--json", status=1)) == ["wrong"]
    assert verdicts(derive("check", "n.md", "--assume", "c > 0", "--json")) in (
        ["proved"],
        ["tested"],
    )


def test_macros(derive):
    Path("n.md").write_text("$$\\twice{a} = a + a$$\n")
    Path("m.tex").write_text(r"\newcommand{\twice}[1]{2 #1}")
    assert verdicts(derive("check", "n.md", "--json")) == ["unchecked"]
    assert verdicts(derive("check", "n.md", "--macros", "m.tex", "--json")) == ["proved"]


def test_variables_and_multipliers(derive):
    problem = r"$$\min u^2 + v \quad \text{s.t.} \quad u \ge 1$$"
    Path("n.md").write_text(problem + "\n\n" + r"$$\frac{\partial L}{\partial u} = 2u - \tau$$")
    done = derive("check", "n.md", "--variables", "u", "--multipliers", r"\tau", "--json")
    assert verdicts(done) == ["given", "proved"]


@pytest.mark.parametrize("engine", ["typst", "latex"])
def test_report(derive, engine):
    if engine == "latex" and not shutil.which("pdflatex"):
        pytest.skip("needs TeX Live")
    derive("check", "ridge-notes.md", "-o", "new/marked.pdf", "--engine", engine, status=1)
    assert Path("new/marked.pdf").read_bytes().startswith(b"%PDF")
    assert "wrong" in Path("new/marked.tex").read_text("utf-8").lower()


def test_the_report_never_overwrites_the_notes(derive):
    before = Path("svm.tex").read_bytes()
    assert "overwrite" in derive("check", "svm.tex", "-o", "svm.pdf", status=2).err
    assert ".pdf" in derive("check", "svm.tex", "-o", "svm.tex", status=2).err
    assert Path("svm.tex").read_bytes() == before
    assert not Path("svm.pdf").exists()


def test_strict_fails_on_an_unchecked_formula(derive):
    Path("n.md").write_text("$$\\twice{a} = a + a$$\n")
    assert "1 unchecked" in derive("check", "n.md").out
    assert "1 unchecked" in derive("check", "n.md", "--strict", status=1).out


def test_annotations_for_github(derive):
    shutil.copy("ridge-notes.md", "a,b.md")
    (line,) = derive("check", "a,b.md", "--format", "github", status=1).out.splitlines()
    assert line.startswith("::error file=a%2Cb.md,line=9,")
    assert "%0A  correction:%0A" in line
