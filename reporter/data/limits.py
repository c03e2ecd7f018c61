"""What input may hold. Each limit lies above real use, and input past it is refused."""

from reporter.errors import InputError

CLASSES = 5_000
COLUMNS = 10_000
GRADES = 50
MODELS = 50
PROTECTED_COLUMNS = 10
SERIES = 10_000_000
SLICE_COLUMNS = 500
SLICE_VALUES = 1_000
# Characters in a column's name, a class, a series' name or a declared slice's value.
TEXT = 1_000
# Characters in a row of delimited text, and in a line of JSON, which may hold a whole table.
ROW_TEXT = 20_000_000
JSON_LINE = 400_000_000


def check_limit(count: int, limit: int, what: str, cure: str) -> None:
    if count > limit:
        raise InputError(f"There are more than {limit:,} {what}, which is the limit. {cure}")


def check_columns(count: int) -> None:
    check_limit(count, COLUMNS, "columns", "Keep the actuals, predictions and slice columns.")
