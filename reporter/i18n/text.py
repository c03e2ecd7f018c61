"""Makes users' text fit to show."""

import codecs
import re
import unicodedata

# Controls, which a terminal obeys and a font lacks, and the marks that would reverse the numbers after a label.
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]|\r(?!\n)")
# An error handler for a console that lacks a character. A minus sign must not become a question mark.
NEAREST_LETTERS = "reporter.nearest-letters"
_PLAIN_SIGNS = str.maketrans(
    dict(zip("−–—×·•‘’“”đĐ", "---x-*''\"\"dD", strict=True)) | {"≥": ">=", "≤": "<=", "±": "+/-", "→": "->", "∞": "inf"}
)


def strip_controls(text: str) -> str:
    return _UNPRINTABLE.sub(" ", text)


def _nearest_letters(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    lacking = unicodedata.normalize("NFKD", error.object[error.start : error.end].translate(_PLAIN_SIGNS))
    letters = "".join(each for each in lacking if not unicodedata.combining(each))
    return letters.encode("ascii", "replace").decode(), error.end


codecs.register_error(NEAREST_LETTERS, _nearest_letters)


def shortened(text: str, limit: int) -> str:
    """Cut in the middle, since long labels often differ only at the end."""
    if len(text) <= limit:
        return text
    text = unicodedata.normalize("NFC", text)
    tail = limit // 3
    return f"{text[: limit - tail - 1]}…{text[-tail:]}" if len(text) > limit else text
