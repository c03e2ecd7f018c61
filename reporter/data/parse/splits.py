"""The column that marks rows as training or test rows."""

from functools import partial

import polars as pl

from reporter.data.column_names import squash
from reporter.data.engine.table import MATCHED, PART, ROW, Table, distinct_values
from reporter.data.parse.labels import CodeReader
from reporter.data.parse.values import Place, as_key, format_list, unwrap_values
from reporter.errors import ChoiceError

TEST, TRAINING, VALIDATION = range(3)
_PARTS = {
    **dict.fromkeys(("test", "testing", "testset", "holdout", "heldout", "oos", "outofsample", "oof"), TEST),
    **dict.fromkeys(("train", "training", "trainset", "trainingset", "insample", "fit"), TRAINING),
    **dict.fromkeys(("val", "valid", "validation", "dev", "eval", "evaluation", "calibration"), VALIDATION),
}
_FLAGS = {
    "istrain": {"1": TRAINING, "true": TRAINING, "0": TEST, "false": TEST},
    "istest": {"1": TEST, "true": TEST, "0": TRAINING, "false": TRAINING},
}


def _parts(values: pl.Series, column: str) -> list[int | None]:
    known = _FLAGS.get(squash(column), _PARTS)
    return [known.get(squash(value or "")) for value in as_key(values)]


def marks_split(values: pl.Series) -> bool:
    """Whether some rows are marked for training, or as test rows beside validation rows."""
    if values.dtype.is_nested() or values.n_unique() > 20:
        return False
    parts = set(_parts(values.unique(), values.name))
    return TRAINING in parts or {TEST, VALIDATION} <= parts


def split_reader(table: Table, column: str) -> CodeReader:
    """The reader of each row's part. Validation rows are evaluated where there are no test rows."""
    place = Place(table.name, column)
    values = distinct_values(table, column, 20, partial(unwrap_values, place=place))
    values = values.filter(as_key(values).is_not_null())
    parts = _parts(values, column)
    if unknown := [value for value, part in zip(values, parts, strict=True) if part is None]:
        raise ChoiceError(
            f"Column {place} marks rows as {format_list(unknown)}, where a split has train, validation and test.",
            [{"split": ""}],
            "That evaluates all rows. To evaluate the test rows alone, rename the parts.",
        )
    if TEST not in parts and VALIDATION not in parts:
        raise ChoiceError(
            f"Column {place} marks no row as a test row.",
            [{"split": ""}],
            "That evaluates all rows. For a fair report, log test predictions.",
        )
    codes = [TEST if part == VALIDATION and TEST not in parts else part for part in parts]
    return CodeReader(place, values, codes)


def with_joined_split(table: Table, column: str) -> Table:
    """The table with each row's part, for a split that came with the actuals."""
    return table.derive([ROW, MATCHED, column], [PART], partial(_joined_parts, read=split_reader(table, column)))


def _joined_parts(chunk: pl.DataFrame, read: CodeReader) -> pl.DataFrame:
    """Rows without an actual go with the test rows, to be counted as unmatched."""
    parts = read(chunk[read.place.column], chunk[ROW])
    return parts.set(chunk[MATCHED].is_null(), TEST).to_frame(PART)
