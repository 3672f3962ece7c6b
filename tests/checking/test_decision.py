"""From evidence to a verdict."""

import pytest

from derive.checking.decision import Evidence, decide

SLIP = {"fails": True, "slip": "sign"}
SURE = {"fails": True, "is_beyond_doubt": True}
TABLE = [
    ({"holds": True, "is_proved": True}, "proved", "for all sizes"),
    ({"holds": True}, "tested", "every random instance"),
    ({"holds": True, **SLIP}, "tested", "every random instance"),  # in another reading
    ({"holds": True, "introduces": True, "role": "dual"}, "tested", "dual"),
    (SLIP, "wrong", "the slip is a sign"),
    ({**SLIP, "introduces": True}, "wrong", "the slip is a sign"),
    ({"has_no_shapes": True, "slip": "transpose"}, "wrong", "shapes do not fit"),
    ({**SURE, "role": "derivative"}, "wrong", "not the derivative"),
    ({"is_beyond_doubt": True}, "unchecked", "no instance"),  # there is no witness
    ({"fails": True}, "unchecked", "what it rests on"),
    ({**SLIP, "rescue": "A = A^T"}, "unchecked", "would if A = A^T"),
    ({**SURE, "rescue": "A = A^T"}, "unchecked", "would if A = A^T"),
    ({**SLIP, "is_incomplete": True, "obstacle": "too long"}, "unchecked", "too long"),
    ({**SLIP, "inherits": 7}, "unchecked", "line 7"),
    ({"introduces": True, "fails": True}, "given", "a definition"),
    ({"introduces": True, "obstacle": "unread"}, "given", "a definition"),
    ({"obstacle": "unread"}, "unchecked", "unread"),
    ({}, "unchecked", "no instance"),
]


@pytest.mark.parametrize(("evidence", "verdict", "reason"), TABLE)
def test_the_verdict(evidence, verdict, reason):
    found, why = decide(Evidence(**evidence))
    assert found == verdict
    assert reason in why
