"""The short texts of `cases/`, each with what must be found beside it.

`text` ends with a true formula, which must be confirmed, and nothing in it may be unchecked.
`slip` is a change to its last occurrence that makes that formula wrong. The other keys are rare:

- `after = "margin"`: the text follows the hard-margin problem and its Lagrangian.
- `verdict`: "last" if only the last formula is judged, "any" if it need only raise no alarm.
- `missed = true`: the checker cannot refute the slip, but must not confirm it.
"""

import random
import re
import tomllib
from pathlib import Path

import pytest

from derive.checking import check_notes
from derive.errors import Source

MARGIN = r"""$y_i \in \{-1, +1\}$.
$$\min_{w,b} \frac12 \|w\|^2 \quad s.t. \quad y_i (w^T x_i + b) \ge 1, \ i = 1, \dots, m$$
$$L(w, b, \alpha) = \frac12 \|w\|^2 - \sum_{i=1}^m \alpha_i (y_i (w^T x_i + b) - 1)$$
with $\alpha_i \ge 0$.
"""
FILES = {
    path.stem: tomllib.loads(path.read_text("utf-8"))
    for path in sorted(Path(__file__).with_name("cases").glob("*.toml"))
}
CASES = {name: case for cases in FILES.values() for name, case in cases.items()}
CONFIRMED = ("proved", "tested")


def text_of(case):
    return (MARGIN if "after" in case else "") + case["text"]


def slipped(case):
    (old, new), text = case["slip"], text_of(case)
    before, there, after = text.rpartition(old)
    assert there
    return before + new + after


def findings(text, case=()):
    return check_notes(Source(dict(case).get("file", "notes.md"), text)).findings


def verdicts(text, case=()):
    return [each.verdict for each in findings(text, case)]


@pytest.mark.parametrize("name", CASES)
def test_a_true_formula(name):
    case = CASES[name]
    found = verdicts(text_of(case), case)
    assert found and "wrong" not in found
    assert "verdict" in case or "unchecked" not in found
    assert case.get("verdict") == "any" or found[-1] in CONFIRMED


@pytest.mark.parametrize("name", [name for name, case in CASES.items() if "slip" in case])
def test_its_slip(name):
    case = CASES[name]
    found = findings(slipped(case), case)[-1]
    if case.get("missed"):
        assert found.verdict not in CONFIRMED
    else:
        assert found.verdict == "wrong"
        assert found.counterexample["claimed"] != found.counterexample["actual"]


@pytest.mark.parametrize("name", [name for name in FILES["algebra"] if name != "far values"])
def test_a_correction_is_confirmed_in_the_place_of_the_slip(name):
    text = slipped(CASES[name])
    (found,) = findings(text)
    assert found.correction
    assert verdicts(text.replace(found.formula, found.correction))[-1] in CONFIRMED


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", FILES["algebra"])
def test_other_letters_give_the_same_verdicts(name, seed):
    shuffled = random.Random(f"{name}{seed}").sample
    letters = dict(zip("abcuxz", shuffled("abcuvw", 6), strict=True))
    letters |= dict(zip("ABDWX", shuffled("ABCMW", 5), strict=True))

    def renamed(text):
        return re.sub(r"\\?[A-Za-z]+", lambda word: letters.get(word[0], word[0]), text)

    for text in text_of(CASES[name]), slipped(CASES[name]):
        assert verdicts(renamed(text)) == verdicts(text)


@pytest.mark.parametrize("seed", range(20))
def test_two_true_texts_in_one_raise_no_alarm(seed):
    markdown = [case for case in CASES.values() if not case.keys() & {"file", "verdict"}]
    first, second = map(text_of, random.Random(seed).sample(markdown, 2))
    found = verdicts(f"{first}\n\n# Another topic\n\n{second}")
    assert len(found) == len(verdicts(first) + verdicts(second))
    assert "wrong" not in found
