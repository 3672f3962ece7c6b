"""Whole pages: true ones raise no alarm, and a planted slip is not confirmed."""

from pathlib import Path

import pytest
from mutants import PAGES, mutants, rewrites, sample

import derive
from derive.checking import check_notes
from derive.errors import Source

EXAMPLES = sorted(p.stem for p in Path(derive.__file__).with_name("examples").glob("*.md"))
# The lines of true formulas that the checker leaves unchecked.
UNCHECKED = {"lasso-dual.tex": [17], "margin.md": [13], "simplex.md": [23], "standard-lp.md": [31]}
pages = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@pages
def test_a_true_page_is_confirmed(page):
    findings = check_notes(Source(page.name, page.read_text("utf-8"))).findings
    assert sum(f.verdict in ("proved", "tested") for f in findings) >= 2
    assert [f.line for f in findings if f.verdict == "wrong"] == []
    assert [f.line for f in findings if f.verdict == "unchecked"] == UNCHECKED.get(page.name, [])


@pytest.mark.slow
@pytest.mark.parametrize("example", EXAMPLES)
def test_derives_own_report_checks(example, tmp_path):
    report = derive.load(example).write_report(tmp_path)
    verdicts = derive.check(report.files["tex"])
    assert not verdicts.wrong
    assert sum(each.verdict == "unchecked" for each in verdicts) <= len(verdicts) / 10
    if report.files["dual"]:
        reasons = [each.reason for each in verdicts if each.verdict in ("proved", "tested")]
        assert any("Lagrangian" in reason for reason in reasons)


@pytest.mark.slow
@pages
def test_a_slip_is_not_confirmed(page):
    (mutant,) = sample(mutants(page), 1, seed=0)
    assert mutant.outcome() != "accepted", mutant.name


@pytest.mark.slow
@pages
def test_a_rewrite_raises_no_alarm(page):
    assert [r.name for r in sample(rewrites(page), 2, seed=0) if r.outcome() == "wrong"] == []
