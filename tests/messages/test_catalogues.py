"""No language lacks a message, and no message lacks a use."""

import pickle
import re
from pathlib import Path
from string import Formatter

import pytest

from derive import InputError, messages
from derive.choices import LANGUAGES
from derive.messages import catalogue, message, speaking, translated

FOLDER = Path(messages.__file__).parent
TOPICS = sorted({path.stem for path in FOLDER.glob("*/*.toml")})
GRAMMATICAL = {"one", "many"}
ENGLISH_ONLY = {
    ("duality.conjugate", "name"),
    ("method.why_not", "name"),
}  # atoms have English names


def sentences(entry, forms=()):
    """Each sentence, with the forms that choose it, apart from the grammatical ones."""
    if isinstance(entry, str):
        return [(tuple(form for form in forms if form not in GRAMMATICAL), entry)]
    return [pair for form, each in entry.items() for pair in sentences(each, (*forms, form))]


def placeholders(language):
    found = {}
    for topic in TOPICS:
        for name, entry in catalogue(language, topic).items():
            key = f"{topic}.{name}"
            for forms, text in sentences(entry):
                names = {part[1] for part in Formatter().parse(text) if part[1]}
                own = {each for each in names if (key, each) not in ENGLISH_ONLY}
                found.setdefault((key, forms), set()).update(own)
    return found


@pytest.mark.parametrize("language", LANGUAGES[1:])
def test_every_sentence_is_translated_with_its_placeholders(language):
    assert placeholders(language) == placeholders("en")


def test_the_code_and_the_catalogue_have_the_same_keys():
    code = "".join(path.read_text() for path in FOLDER.parent.rglob("*.py"))
    known = {key for key, _ in placeholders("en")}
    assert set(re.findall(r'\b(?:message|tell|template)\(\s*["\'](\w+\.\w+)["\']', code)) <= known
    assert known <= set(re.findall(r'["\'](\w+\.\w+)["\']', code))


def test_a_message_is_a_string_that_can_be_said_again():
    said = message("instance.sized", what=message("instance.yours"), sizes="{m} = 3")
    assert said == "your data with {m} = 3"
    with speaking("zh"):
        assert translated(pickle.loads(pickle.dumps(said))) == "你的数据（{m} = 3）"
        assert translated("plain") == "plain"
    assert translated(said) == said


def test_an_unknown_language_lists_the_known_ones():
    with pytest.raises(InputError, match="en, zh"), speaking("fr"):
        pass
