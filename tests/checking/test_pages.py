"""Whole pages: true ones raise no alarm, and a planted slip is refuted."""

from pathlib import Path

import pytest
from mutants import PAGES, mutants, rewrites, sample

import derive
from derive.checking import check_notes
from derive.cli import run
from derive.errors import Source

EXAMPLES = sorted(p.stem for p in Path(derive.__file__).with_name("examples").glob("*.md"))
# The checker does not read matrix cones, functions of matrices, or a state defined by cases.
NOT_READ = [
    "d-optimal-design",
    "graphical-lasso",
    "matrix-completion",
    "max-cut",
    "model-predictive-control",
]
pages = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def doubts(name, text):
    findings = check_notes(Source(name, text)).findings
    assert sum(f.verdict in ("proved", "tested") for f in findings) >= 2
    return [(f.line, f.reason) for f in findings if f.verdict in ("wrong", "unchecked")]


@pages
def test_a_true_page_is_confirmed(page):
    assert doubts(page.name, page.read_text("utf-8")) == []


@pytest.mark.parametrize("example", [each for each in EXAMPLES if each not in NOT_READ])
def test_derives_own_derivation_checks(example, capsys):
    assert run(["show", example, "--format", "markdown"]) == 0
    assert doubts("own.md", capsys.readouterr().out) == []


@pytest.mark.parametrize("example", NOT_READ)
def test_a_derivation_that_is_not_read_raises_no_alarm(example):
    text = derive.load(example).derivation.markdown
    verdicts = {finding.verdict for finding in check_notes(Source("own.md", text)).findings}
    assert "unchecked" in verdicts and "wrong" not in verdicts


@pages
def test_a_slip_is_refuted(page):
    (mutant,) = sample(mutants(page), 1, seed=0)
    wrong = [f for f in mutant.verdicts() if f.verdict == "wrong"]
    assert wrong, mutant.name
    assert wrong[0].counterexample["claimed"] != wrong[0].counterexample["actual"]


@pages
def test_a_rewrite_raises_no_alarm(page):
    assert [r.name for r in sample(rewrites(page), 2, seed=0) if r.outcome() != "accepted"] == []
