"""A text gives the same problem however it was saved or put together."""

import json

import pytest

import derive

TEXT = "{}\n\n$$\\min_x \\|x - a\\|^2 \\text{{ s.t. }} x \\ge 0$$\n"
CHINESE, WESTERN = (
    "我们考虑如下的优化问题，其中的数据是给定的：",
    "Voilà le problème étudié – très simple :",
)


@pytest.mark.parametrize(
    ("words", "encoding"),
    [
        (CHINESE, "utf-8-sig"),
        (CHINESE, "utf-16"),
        (CHINESE, "gbk"),
        (WESTERN, "cp1252"),
        (WESTERN, "utf-16"),
    ],
)
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_encodings_and_line_ends(tmp_path, words, encoding, ending):
    path = tmp_path / "problem.md"
    path.write_bytes(TEXT.format(words).replace("\n", ending).encode(encoding))
    assert derive.load(path).latex == derive.read(TEXT.format("")).latex


def test_included_files_keep_their_places(tmp_path):
    (tmp_path / "main.tex").write_text("\\input{macros}\nText.\n\\include{parts/problem}\n")
    (tmp_path / "macros.tex").write_text("\\newcommand{\\norm}[1]{\\|#1\\|}\n")
    (tmp_path / "parts").mkdir()
    part = tmp_path / "parts" / "problem.tex"
    part.write_text("\n\\[ \\min_x \\norm{x - a}^2 \\]\n")
    assert derive.load(tmp_path / "main.tex").variables == ("x",)
    part.write_text("\n\\[ \\min_x \\nrom{x - a}^2 \\]\n")
    with pytest.raises(derive.InputError, match=r"problem\.tex:2"):
        derive.load(tmp_path / "main.tex")


def notebook(path, *cells):
    listed = [{"cell_type": kind, "source": text.splitlines(True)} for kind, text in cells]
    path.write_text(json.dumps({"cells": listed, "nbformat": 4}, indent=1))
    return path


@pytest.mark.parametrize("stray", ["<!-- never closed", "It costs $$ a lot", "```"])
def test_each_cell_stands_alone(tmp_path, stray):
    path = notebook(tmp_path / "n.ipynb", ("markdown", stray), ("markdown", TEXT.format("")))
    assert len(derive.load(path).constraints) == 1


def test_a_finding_names_its_cell(tmp_path):
    wrong = "%%latex\n$$(a + b)^2 = a^2 + ab + b^2$$"
    cells = ("markdown", "Squares:"), ("code", "print('$$1 = 2$$')"), ("code", wrong)
    (verdict,) = derive.check(notebook(tmp_path / "n.ipynb", *cells))
    assert (verdict.verdict, verdict.cell) == ("wrong", 3)
    assert "cell 3" in str(verdict)
