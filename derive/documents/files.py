"""From a file's bytes to its text."""

from __future__ import annotations

import re
from pathlib import Path

from charset_normalizer import from_bytes

from derive import limits
from derive.errors import InputError, LimitError, Source

# With every encoding on offer, a short Western text is often taken for a Baltic or Korean one.
ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_32", "gb18030", "cp1252"]


def load(path: Path) -> Source:
    try:
        with path.open("rb") as file:
            return decode(str(path), file.read(limits.FILE_BYTES + 1))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None


def decode(name: str, content: bytes) -> Source:
    if len(content) > limits.FILE_BYTES:
        raise LimitError(f"{name} is past the limit of {limits.FILE_BYTES:,} bytes")
    # The threshold lets LaTeX through, whose run of signs looks like noise to the library.
    found = from_bytes(content, cp_isolation=ENCODINGS, threshold=100, chunk_size=1 << 22)
    text = min(found, key=lambda each: "utf_8" not in each.could_be_from_charset, default=None)
    if text is None:
        raise InputError(f"{name} is not text", hint="Save it again with the encoding UTF-8.")
    return text_source(name, str(text))


def text_source(name: str, text: str) -> Source:
    return Source(name, re.sub("\r\n?", "\n", text.removeprefix("\ufeff")))
