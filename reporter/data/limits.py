"""What input may hold. Each limit lies above real use, and input past it is refused."""

from reporter.errors import InputError

CLASSES = 5_000
COLUMNS = 10_000
MODELS = 50
SERIES = 10_000_000
SLICE_COLUMNS = 500
SLICE_VALUES = 1_000
# Characters in a column's name, a class, a series' name or a declared slice's value.
TEXT = 1_000


def check_limit(count: int, limit: int, what: str, cure: str) -> None:
    if count > limit:
        raise InputError(f"There are more than {limit:,} {what}, which is the limit. {cure}")
