"""`derive run`: its files, its JSON, and what a failure leaves behind."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from derive import examples, lowering

TEXT_FILES = ("report.tex", "dual.tex", "solver.py")
SMALL = r"$$\min_x x^2 \quad \text{s.t.} \quad x \ge a$$"


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


@pytest.fixture
def earlier(derive):
    Path("p.md").write_text(SMALL)
    derive("run", "p.md", "-o", "kept")
    return contents("kept")


@pytest.mark.parametrize("name", examples.files())
def test_every_example_passes_its_cross_check(derive, name):
    answer = derive("run", name, "--json").json
    assert answer["crosscheck"]["passed"] is True
    assert answer["warnings"] == []
    assert answer["files"]["pdf"] == f"out/{name}/report.pdf"
    assert Path(answer["files"]["pdf"]).read_bytes().startswith(b"%PDF")
    no_dual = name in ("weight-decay", "best-subset")
    assert (answer["files"]["dual"] is None) == (answer["crosscheck"]["dual"] is None) == no_dual


def test_data_and_the_dual_read_again(derive):
    data = "train.csv", "--set", "C=2", "--target", "label", "--json"
    answer = derive("run", "svm.tex", "-o", "a/b", "--data", *data).json
    assert list(answer) == ["files", "crosscheck", "warnings"]
    optimum = derive("solve", "a/b/dual.tex", *data).json["objective"]
    sides = dict.fromkeys(["primal", "dual", "solver"], pytest.approx(optimum, rel=1e-5))
    assert answer["crosscheck"] == {"passed": True, **sides}


def test_set_without_data(derive):
    Path("p.md").write_text(SMALL)
    printed = derive("run", "p.md", "--set", "a=3").out
    assert "Cross-check passed" in printed and "out/p/solver.py" in printed
    values = [float(line.split()[-1]) for line in printed.splitlines()[1:4]]
    assert values == pytest.approx([9, 9, 9])


def test_method_gives_a_shorter_solver(derive):
    derive("run", "ridge", "-o", "all")
    derive("run", "ridge", "-o", "one", "--method", "gradient")
    assert len(contents("one")["solver.py"]) < len(contents("all")["solver.py"])


def test_kernel(derive):
    answer = derive("run", "svm.tex", "--kernel", "rbf", "--json").json
    assert answer["crosscheck"]["passed"] is True
    assert "kernel_gamma" in Path(answer["files"]["solver"]).read_text("utf-8")


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs TeX Live")
def test_engine_latex(derive):
    assert derive("run", "svm.tex", "--engine", "latex").err == ""
    assert b"pdfTeX" in Path("out/svm/report.pdf").read_bytes()


@pytest.mark.slow
def test_the_same_input_gives_the_same_bytes():
    for seed in "12":
        command = [sys.executable, "-m", "derive", "run", "svr", "-o", seed]
        subprocess.run(command, check=True, env={**os.environ, "PYTHONHASHSEED": seed})
    assert [contents("1")[name] for name in TEXT_FILES] == [contents("2")[n] for n in TEXT_FILES]


def test_a_warning_has_its_place(derive):
    Path("p.tex").write_text(Path("svm.tex").read_text().replace(r"{w, b, \xi}", "{w, b}"))
    done = derive("run", "p.tex", "--json")
    (warning,) = done.json["warnings"]
    assert warning["file"] == "p.tex" and warning["line"] in (2, 3)
    assert done.err.count(warning["message"]) == 1


def test_a_problem_with_no_optimum_is_not_cross_checked(derive):
    Path("p.md").write_text(r"$$\min_x x^2 \quad \text{s.t.} \quad x \ge 1, \; x \le 0$$")
    assert derive("run", "p.md", "--json").json["crosscheck"] is None
    assert "not cross-checked" in Path("out/p/report.tex").read_text("utf-8").lower()


def test_failures_leave_earlier_output(derive, earlier, monkeypatch):
    Path("bad.md").write_text(r"$$\min_x -x^2$$")
    derive("run", "bad.md", "-o", "kept", status=2)
    done = derive("run", "hard-margin-svm", "--data", "train.csv", "-o", "kept", status=1)
    assert "infeasible" in done.err
    monkeypatch.setenv("PATH", "")
    assert "TeX" in derive("run", "ridge", "--engine", "latex", "-o", "kept", status=2).err
    assert contents("kept") == earlier


def test_a_failed_cross_check_writes_nothing(derive, earlier, monkeypatch):
    right = lowering.solver_source
    wrong = "\n_right = solve\nsolve = lambda a, **rest: _right(a=a + 1, **rest)\n"
    monkeypatch.setattr(lowering, "solver_source", lambda *given: right(*given) + wrong)
    answer = derive("run", "p.md", "--set", "a=3", "-o", "kept", "--json", status=1).json
    assert answer["crosscheck"]["passed"] is False
    assert answer["crosscheck"]["solver"] == pytest.approx(16)
    assert set(answer["files"].values()) == {None}
    assert contents("kept") == earlier


def test_a_place_that_cannot_be_written(derive, earlier):
    assert "it is a file" in derive("run", "p.md", "-o", "train.csv", status=2).err
    Path("kept/solver.py").unlink()
    Path("kept/solver.py").mkdir()
    assert "solver.py is a folder" in derive("run", "ridge", "-o", "kept", status=2).err
    assert Path("kept/report.tex").read_bytes() == earlier["report.tex"]


def test_the_input_is_never_overwritten(derive, earlier):
    assert "overwrite" in derive("run", "kept/dual.tex", "-o", "kept", status=2).err
    assert contents("kept") == earlier


def test_an_earlier_dual_does_not_outlive_its_problem(derive, earlier):
    Path("kept/notes.txt").write_text("mine")
    derive("run", "weight-decay", "-o", "kept")
    assert "dual.tex" not in contents("kept")
    assert contents("kept")["notes.txt"] == b"mine"
