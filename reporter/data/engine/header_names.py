"""Gives a table's columns distinct names that every engine accepts."""

import re
import unicodedata
from collections.abc import Sequence

from reporter.data import limits

_INDEX = re.compile(r"|Unnamed: \d+(\.\d+)?|__index_level_\d+__")


def twin(name: str) -> str:
    """What a second column of the same name is called."""
    return f"{name} (again)"


def tidy_names(header: Sequence[str]) -> dict[int, str]:
    """Position to name, without pandas' unnamed index."""
    limits.check_columns(len(header))
    names: dict[str, int] = {}
    for at, title in enumerate(header):
        name = unicodedata.normalize("NFC", title).strip().replace("⟦", "[")
        # Polars would take these for patterns.
        name = f"({name})" if re.fullmatch(r"\*|\^.*\$", name, re.DOTALL) else name
        limits.check_limit(len(name), limits.TEXT, "characters in a column's name", "Check that there is a header.")
        if not _INDEX.fullmatch(name):
            while name in names:
                name = twin(name)
            names[name] = at
    return {at: name for name, at in names.items()}
