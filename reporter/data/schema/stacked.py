"""Several models in one long table: under a column that names them, or one table appended to another."""

import logging
from collections import Counter
from collections.abc import Sequence
from functools import partial

import msgspec
import numpy as np
import polars as pl
from msgspec.structs import replace

from reporter.data import column_names as names
from reporter.data import limits
from reporter.data.engine.local import LocalTable
from reporter.data.engine.table import ROW, distinct_names, internal_column
from reporter.data.io.files import OpenedTable
from reporter.data.parse.numbers import loose_numbers, numeric_share
from reporter.data.parse.values import as_key, format_list
from reporter.data.schema.assignment import marked_predictions
from reporter.data.schema.draft import Draft, start_draft
from reporter.data.schema.schema import find_column, match_column
from reporter.data.schema.target import actual_candidates, possible_actuals
from reporter.errors import ChoiceError, InputError, suggest
from reporter.options import Options
from reporter.source import Source

log = logging.getLogger(__name__)

_MODEL = internal_column("model")
_POOLED = "With an empty model column, all rows are pooled as one model's."
# Rows that are matched between models to see whether they are the same.
_MATCHED_ROWS = 50_000
# Other files than log_table's JSON, which is in memory anyway, are not read once more beyond this.
_LONGEST_APPENDED = 2_000_000


class Stack(msgspec.Struct, frozen=True):
    # The table with each row's position in `models`.
    opened: OpenedTable
    models: list[str]
    # None for appended tables.
    column: str | None

    def part(self, model: str) -> OpenedTable:
        """One model's rows, without the columns that only other models fill."""
        whole = self.opened
        if model not in self.models:
            raise InputError(
                f"--only-model names '{model}', and the models in {whole.table.name} are "
                f"{format_list(self.models, 20)}.{suggest(model, self.models)}"
            )
        table = whole.table.where(_MODEL, self.models.index(model)).without([_MODEL, self.column or _MODEL])
        sample = table.sample(table.columns)
        theirs = [each.name for each in sample if not each.count() and whole.sample[each.name].count()]
        table = replace(table.without(theirs), name=f"{table.name} ({model})")
        return replace(whole, table=table, sample=sample.drop(theirs))

    def choice_error(self, problem: str) -> ChoiceError:
        choices = [*({"only_model": model} for model in self.models[:7]), {"model_column": ""}]
        return ChoiceError(problem, choices, _POOLED)


class Part(msgspec.Struct, frozen=True):
    """A source's rows, or those of one of the models stacked in it."""

    source: Source
    opened: OpenedTable
    # Its source's place among the sources.
    number: int
    stack: Stack | None = None


def unstack(
    tables: Sequence[tuple[Source, OpenedTable]], options: Options, main_at: int, *, one_model: bool
) -> list[Part]:
    """The sources, with one in which models are stacked standing for a source of each model."""
    parts = []
    for at, (source, opened) in enumerate(tables):
        own = options.over(source.stored)
        if at != main_at and own.model_column and not match_column(own.model_column, opened.sample.columns):
            own = replace(own, model_column=None)
        if (stack := _find_stack(opened, own)) is None:
            parts.append(Part(source, opened, at))
        elif own.only_model or len(stack.models) == 1:
            parts.append(Part(source, stack.part(own.only_model or stack.models[0]), at, stack))
        elif one_model:
            raise stack.choice_error(
                f"{opened.table.name} holds several models. Gates, and a comparison with a champion, take one of them."
            )
        else:
            for model in stack.models:
                name = model if len(tables) == 1 else f"{source.origin.name}: {model}"
                renamed = replace(source, origin=replace(source.origin, name=name))
                parts.append(Part(renamed, stack.part(model), at, stack))
    if options.only_model and not any(part.stack for part in parts):
        raise InputError("--only-model picks among stacked models, and none were found. Add --model-column COLUMN.")
    limits.check_limit(len(parts), limits.MODELS, "models", "Compare fewer at a time.")
    return parts


def _find_stack(opened: OpenedTable, options: Options) -> Stack | None:
    """The table's models, if its rows are not all from one."""
    if options.model_column:
        return _by_column(opened, find_column(opened, options.model_column, "model_column"))
    if options.model_column == "":
        return None
    given = {name: value for name, value in options.given().items() if name in ("actual", "series", "fold", "split")}
    try:
        draft = start_draft(opened, Options(**given), own_actuals=not options.actuals)
    except InputError:
        return None  # inference will say what is wrong
    actual = _actual(draft, options)
    identity = [*actual, *_repeated_id(draft, actual)]
    for column in _candidates(
        draft, [*identity, *(options.slice or ()), *(options.protected or ())], any_name=bool(actual)
    ):
        if _names_models(opened, column, identity):
            return _by_column(opened, column)
    return _appended(draft, actual[0]) if actual else None


def _actual(draft: Draft, options: Options) -> list[str]:
    chosen = draft.columns.get("actual")
    named = (match_column(name, draft.sample.columns) for name in options.predicted or ())
    predictions = distinct_names(named) or marked_predictions(draft)
    found = [chosen] if chosen else (actual_candidates(draft, predictions) or possible_actuals(draft, predictions))[:1]
    return [name for name in found if not draft.sample[name].dtype.is_nested()]


def _repeated_id(draft: Draft, besides: Sequence[str]) -> list[str]:
    sample = draft.sample
    ids = [name for name in draft.free() if names.is_identifier(name) and names.squash(name) not in names.MODEL]
    ids = [name for name in ids if not sample[name].dtype.is_nested() and name not in besides]
    return [name for name in ids if 20 <= sample[name].n_unique() < sample.height][:1]


def _candidates(draft: Draft, besides: Sequence[str], *, any_name: bool) -> list[str]:
    """Columns that are called `model`, then others of text that divide the rows equally."""
    sample = draft.sample
    named = draft.named_like(names.MODEL)
    keys = {*besides, *draft.named_like(names.SERIES + names.SPLIT + names.FOLD + names.CUTOFF + names.TIME)}
    text = [name for name in draft.free()[:200] if sample[name].dtype in (pl.String, pl.Categorical, pl.Enum)]
    found = []
    for name in distinct_names([*named, *(name for name in text if any_name and name not in keys)]):
        values = sample[name]
        if values.dtype.is_nested() or values.head(200).n_unique() > limits.MODELS:
            continue
        sizes = values.unique_counts()
        is_equal = sizes.n_unique() == 1 if sample.height == draft.opened.table.height else _are_algorithms(values)
        if 1 < len(sizes) <= limits.MODELS and (name in named or (is_equal and not names.is_about_results(name))):
            found.append(name)
    return found


def _are_algorithms(values: pl.Series) -> bool:
    distinct = as_key(values.unique().head(limits.MODELS)).drop_nulls()
    return 2 * sum(map(names.is_algorithm, distinct)) > len(distinct) - (len(distinct) > 2)


def _names_models(opened: OpenedTable, column: str, identity: Sequence[str]) -> bool:
    """A car has a `model` too. A predictor's groups hold the same rows, or are called after algorithms.

    Rows are the same if they agree in the columns of `identity`.
    """
    is_named, are_algorithms = names.squash(column) in names.MODEL, _are_algorithms(opened.sample[column])
    if (is_named and are_algorithms) or not identity:
        return is_named and are_algorithms
    every = opened.table.height // _MATCHED_ROWS + 1
    work = partial(_count_rows, column=column, identity=identity, every=every)
    counts = opened.table.map_reduce(distinct_names([column, *identity]), work, lambda left, right: left + right)
    by_row = pl.DataFrame([(*key, count) for key, count in counts.items()], ["row", "model", "count"], orient="row")
    if by_row.is_empty():
        return False
    sizes = by_row.group_by("model").agg(pl.sum("count"))["count"].to_numpy()
    distinct = by_row.group_by("row").agg(pl.max("count"))["count"].to_numpy()
    # Of the rows outside the largest group, those that it has too.
    shared = (sizes.sum() - distinct.sum()) / max(sizes.sum() - sizes.max(), 1)
    are_same = shared == 1 and sizes.min() == sizes.max()
    # A few classes are the same rows by chance or by design.
    is_telling = len(distinct) >= max(10, sizes.max() / 3)
    are_nearly_same = not are_same and shared > 0.99 and sizes.max() - sizes.min() <= 0.01 * sizes.max()
    if are_nearly_same and not is_telling and "model" in names.words(column):
        raise _same_rows_error(opened, column)
    if is_named or are_algorithms:
        return bool(are_same or (is_telling and shared > 0.9))
    if are_same and is_telling and numeric_share(opened.sample[column]) <= 0.5:
        raise _same_rows_error(opened, column)
    return False


def _same_rows_error(opened: OpenedTable, column: str) -> ChoiceError:
    return ChoiceError(
        f"The values of '{column}' in {opened.table.name} seem to have the same rows, and may name several models.",
        [{"model_column": column}, {"model_column": ""}],
        _POOLED,
    )


def _count_rows(chunk: pl.DataFrame, column: str, identity: Sequence[str], every: int) -> Counter[tuple[int, str]]:
    """Sampled by their hash, so that a row is drawn for all models or for none."""
    hashes = pl.DataFrame([_comparable(chunk[name]) for name in identity]).hash_rows() // 2
    rows = pl.DataFrame({"row": hashes, "model": as_key(chunk[column]).fill_null("")}).filter(hashes % every == 0)
    return Counter({(row, model): count for row, model, count in rows.group_by("row", "model").len().iter_rows()})


def _comparable(values: pl.Series) -> pl.Series:
    """One model's actuals may have passed through single precision."""
    numbers = loose_numbers(values).cast(pl.Float32).cast(pl.String)
    return numbers.fill_null(as_key(values)).alias(values.name)


def _by_column(opened: OpenedTable, column: str) -> Stack:
    def merge(left: list[str], right: list[str]) -> list[str]:
        return distinct_names([*left, *right])[: limits.MODELS + 1]

    models = opened.table.map_reduce([column], partial(_models_in, column=column), merge)
    limits.check_limit(len(models), limits.MODELS, f"models in '{column}'", "Compare fewer at a time.")
    limits.check_limit(max(map(len, models)), limits.TEXT, "characters in a model's name", "Choose another column.")
    table = opened.table.derive([column], [_MODEL], partial(_model_codes, column=column, models=models))
    return Stack(replace(opened, table=table), models, column)


def _model_names(values: pl.Series) -> pl.Series:
    return as_key(values).fill_null("∅")


def _models_in(chunk: pl.DataFrame, column: str) -> list[str]:
    return _model_names(chunk[column]).unique(maintain_order=True).head(limits.MODELS + 1).to_list()


def _model_codes(chunk: pl.DataFrame, column: str, models: list[str]) -> pl.DataFrame:
    return _model_names(chunk[column]).cast(pl.Enum(models)).to_physical().cast(pl.Int16).to_frame(_MODEL)


def _appended(draft: Draft, actual: str) -> Stack | None:
    """The same irregular actuals again and again, in the same order, under the same keys."""
    table, sample = draft.opened.table, draft.sample
    is_json = table.name.lower().endswith(".json")
    if not isinstance(table, LocalTable) or (table.height > _LONGEST_APPENDED and not is_json):
        return None
    values = table.collect([actual])[actual]
    counts = (count for count in range(limits.MODELS, 1, -1) if not table.height % count)
    count = next((count for count in counts if _repeats(values, table.height // count)), None)
    if count is None or not _is_irregular(values.head(rows := table.height // count)):
        return None
    numbered = replace(draft.opened, table=table.derive([ROW], [_MODEL], partial(_table_numbers, rows=rows)))
    if is_json and all(
        _repeats(each, rows) for each in table.collect([name for name in sample.columns if name != ROW])
    ):
        log.warning("%s holds the same table %d times. Its rows are counted once.", table.name, count)
        return Stack(numbered, ["table 1"], None)
    keys = draft.named_like(names.SERIES + names.SPLIT + names.FOLD + names.CUTOFF + names.TIME[:2])
    keys = distinct_names([*keys, *draft.columns.values()])
    outputs = list(filter(names.is_output, sample.columns))
    frame = table.collect(distinct_names([actual, *keys, *outputs]))
    if not all(_repeats(frame[name], rows) for name in keys) or all(_repeats(frame[name], rows) for name in outputs):
        return None
    numbers = _table_numbers(sample, rows)[_MODEL]
    for name in draft.free()[:200]:
        # Such as a seed or a horizon.
        if (
            not sample[name].dtype.is_nested()
            and sample[name].rle_id().equals(numbers)
            and sample[name].count() == len(numbers)
        ):
            raise _same_rows_error(draft.opened, name)
    return Stack(numbered, [f"table {at + 1}" for at in range(count)], None)


def _repeats(values: pl.Series, rows: int) -> bool:
    return values.head(min(rows, 20)).equals(values.slice(rows, min(rows, 20))) and values[rows:].equals(values[:-rows])


def _is_irregular(values: pl.Series) -> bool:
    """Sorted labels, and labels that take turns, repeat without being the same rows."""
    head = values.head(2_000)
    if numeric_share(head) > 0.5 and (loose_numbers(head) % 1 != 0).any():
        return head.n_unique() >= min(len(head), 20) >= 3
    runs = as_key(head).fill_null("").rle().struct.unnest()
    codes, kinds = runs["value"].rank("dense").to_numpy(), runs["value"].n_unique()
    takes_turns = np.array_equal(codes[kinds:], codes[:-kinds]) and runs.n_unique() <= kinds + 2
    return runs.height >= 8 and not takes_turns


def _table_numbers(chunk: pl.DataFrame, rows: int) -> pl.DataFrame:
    return ((chunk[ROW] - 1) // rows).cast(pl.Int16).to_frame(_MODEL)
