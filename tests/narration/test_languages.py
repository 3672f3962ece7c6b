"""A report in Chinese has no English sentence, whichever method its solver uses."""

import re

import pytest
from generated import derivation_of

from derive import examples
from derive.messages import speaking
from derive.narration.method import method_section
from derive.narration.report import narrate
from derive_reports import text
from derive_reports.document import Document

ENGLISH = r"\b(?:the|and|is|of|for|with|if|has|no|otherwise)\b"


@pytest.mark.parametrize("name", examples.files())
def test_no_english_is_left(name):
    derivation = derivation_of(name)
    with speaking("zh"):
        blocks = (
            *narrate(derivation, with_warnings=True).blocks,
            *method_section(derivation, "auto"),
        )
        printed = text.document(Document("", blocks))
    assert "问题" in printed and re.findall(ENGLISH, printed) == []
