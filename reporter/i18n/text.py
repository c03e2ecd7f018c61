"""Makes users' text fit to show."""

import re
import unicodedata

# Controls, which a terminal obeys and a font lacks, and the marks that would reverse the numbers after a label.
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]|\r(?!\n)")


def strip_controls(text: str) -> str:
    return _UNPRINTABLE.sub(" ", text)


def shortened(text: str, limit: int) -> str:
    """Cut in the middle, since long labels often differ only at the end."""
    if len(text) <= limit:
        return text
    text = unicodedata.normalize("NFC", text)
    tail = limit // 3
    return f"{text[: limit - tail - 1]}…{text[-tail:]}" if len(text) > limit else text
