"""From evidence to a verdict."""

import pytest

from derive.checking.decision import Evidence, decide

TABLE = [
    (Evidence(), "unchecked"),
    (Evidence(holds=True), "tested"),
    (Evidence(holds=True, is_proved=True), "proved"),
    (Evidence(holds=True, fails=True, introduces=True), "tested"),
    (Evidence(is_proved=True), "unchecked"),
    (Evidence(introduces=True, fails=True), "given"),
    (Evidence(introduces=True, fails=True, slip="a sign"), "wrong"),
    (Evidence(fails=True), "unchecked"),
    (Evidence(fails=True, slip="a sign"), "wrong"),
    (Evidence(slip="a sign"), "unchecked"),
    (Evidence(fails=True, is_beyond_doubt=True), "wrong"),
    (Evidence(is_beyond_doubt=True), "unchecked"),
    (Evidence(shape_fault=True), "unchecked"),
    (Evidence(shape_fault=True, is_beyond_doubt=True), "unchecked"),
    (Evidence(shape_fault=True, slip="a transpose"), "wrong"),
    (Evidence(fails=True, slip="a sign", rescue="a > 0"), "unchecked"),
    (Evidence(fails=True, slip="a sign", inherits=3), "unchecked"),
    (Evidence(fails=True, slip="a sign", is_incomplete=True), "unchecked"),
]


@pytest.mark.parametrize(("evidence", "verdict"), TABLE)
def test_the_verdict(evidence, verdict):
    assert decide(evidence)[0] == verdict
