"""What a table's target columns hold: quantities or labels, under which names, and how each cell is read."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from msgspec import Struct
from msgspec.structs import replace

from reporter.data import column_names as names
from reporter.data import limits
from reporter.data.engine.table import Distinct
from reporter.data.io.files import OpenedTable
from reporter.data.parse.labels import DELIMITERS, look_like_sets, natural_key, normalise_label
from reporter.data.parse.numbers import DecimalMarks, numeric_share
from reporter.data.parse.values import Place, format_list, is_text
from reporter.data.schema.schema import find_column
from reporter.data.targets.cells import (
    Cells,
    Columns,
    Indicators,
    Members,
    Sets,
    Vectors,
    as_digits,
    as_lists,
    entries,
)
from reporter.data.targets.columns import TargetColumns, find_columns, score_columns, target_names
from reporter.dataset import Array
from reporter.errors import ChoiceError, InputError
from reporter.options import Options, Task

_TASKS: dict[Task | None, Task] = {
    "regression": "multioutput",
    "multioutput": "multioutput",
    "binary": "multilabel",
    "multilabel": "multilabel",
}
# Up to this many whole numbers may be classes.
_FEW = 10


class Layout(Struct, frozen=True):
    opened: OpenedTable
    task: Task
    targets: Sequence[str]
    actual: Cells
    predicted: Cells | None
    score: Cells | None = None

    @property
    def names_its_labels(self) -> bool:
        return isinstance(self.actual, Sets)


def find_layout(opened: OpenedTable, options: Options) -> Layout | None:
    """None for a table that does not hold several targets."""
    if (options.task and options.task not in _TASKS) or (found := find_columns(opened, options)) is None:
        return None
    marks = DecimalMarks(opened.sample.to_dict(), opened.table.name, options.decimal, opened.semicolons)

    def by_column(columns: Sequence[str]) -> Cells | None:
        return Columns([marks.reader(name) for name in columns]) if columns else None

    def scores_of(targets: Sequence[str]) -> Cells | None:
        if options.proba:
            if set(options.proba) != set(targets):
                raise InputError(f"--proba needs one column for each label, and they are {format_list(targets)}.")
            return by_column([find_column(opened, options.proba[label], "proba") for label in targets])
        lone = len(found.actual) == 1 and len(found.score) < 2
        return by_column((score_columns(opened, targets) if options.score is None else []) if lone else found.score)

    if len(found.actual) > 1:
        _refuse_classes(opened, found)
        targets, actual = target_names(found.actual), Columns([marks.reader(name) for name in found.actual])
        return _of_numbers(
            Layout(opened, "multioutput", targets, actual, by_column(found.predicted), scores_of(targets)), options
        )
    places = [Place(opened.table.name, name) for name in (*found.actual, *found.predicted)]
    if size := _vector_size([opened.sample[each.column] for each in places], options):
        targets, (actual_vectors, *predicted) = list(map(str, range(size))), [Vectors(each, size) for each in places]
        score = scores_of(targets)
        if len(found.score) == 1 and as_lists(opened.sample[found.score[0]]) is not None:
            score = Vectors(Place(opened.table.name, found.score[0]), size)
        layout = Layout(opened, "multioutput", targets, actual_vectors, next(iter(predicted), None), score)
        return _of_numbers(layout, options) if predicted or score else None
    if (sets := _of_sets(opened, places, options)) is None:
        return None
    if len(found.score) == 1 and options.score:
        raise InputError(
            "With sets of labels, scores need a column for each label. Give --proba LABEL=COLUMN for each."
        )
    if len(found.score) > 1:
        raise InputError("It is not certain which label each --score is for. Give --proba LABEL=COLUMN for each.")
    sets = with_labels(sets, sorted({*sets.targets, *(options.proba or ())}, key=natural_key))
    sets = replace(sets, score=scores_of(sets.targets))
    return sets if sets.predicted or sets.score else None


def with_labels(layout: Layout, labels: Sequence[str]) -> Layout:
    """A table of sets, with these labels as its targets. They hold all its own."""
    places = {label: at for at, label in enumerate(labels)}

    def recoded(cells: Cells | None) -> Sets:
        assert isinstance(cells, Sets)
        codes = {spelling: places[layout.targets[at]] for spelling, at in cells.codes.items()}
        return replace(cells, codes=codes, size=len(labels))

    predicted = layout.predicted and recoded(layout.predicted)
    return replace(layout, targets=labels, actual=recoded(layout.actual), predicted=predicted)


def _check_count(count: int) -> None:
    limits.check_limit(count, limits.CLASSES, "outputs or labels", "Merge the rare ones, or report on a part.")


def _refuse_classes(opened: OpenedTable, found: TargetColumns) -> None:
    for name in found.actual:
        values = as_digits(opened.sample[name])
        if values.dtype.is_nested() or (is_text(values) and values.count() and numeric_share(values) <= 0.5):
            raise InputError(
                f"Of several targets, each must be a quantity or a yes or no, and '{name}' in {opened.table.name} is "
                "neither. Report on one at a time, with --actual COLUMN and --predicted COLUMN."
            )


def _vector_size(columns: Sequence[pl.Series], options: Options) -> int:
    """The length of the lists, where they hold a number for each target and not the numbers of labels."""
    lists = [each for values in columns if (each := as_lists(values)) is not None]
    if len(lists) < len(columns) or not lists[0].count():
        return 0
    lengths, flat = lists[0].drop_nulls().list.len(), [as_digits(entries(each)[0]) for each in lists]
    numbers = [each.cast(pl.Float64, strict=False) for each in flat]
    if not len(flat[0]) or numbers[0].null_count() > flat[0].null_count():
        return 0
    whole = _whole(numbers[0])
    ragged = any(each.drop_nulls().list.len().n_unique() > 1 for each in lists)
    if whole and (ragged or (options.task == "multilabel" and not numbers[0].drop_nulls().is_in([0.0, 1.0]).all())):
        # A label's number stands in a set at most once.
        repeats = (lists[0].list.n_unique() < lists[0].list.len()).any()
        if not repeats and _TASKS.get(options.task) != "multioutput":
            return 0
    size = int(lengths.mode().max())  # type: ignore[arg-type]
    return size if size > 1 else 0


def _whole(values: pl.Series | Array) -> bool:
    numbers = np.asarray(values, float)
    return not np.any(numbers[np.isfinite(numbers)] % 1)


def _are_indicators(values: Array) -> bool:
    return bool(((values == 0) | (values == 1) | ~np.isfinite(values)).all())


def _is_one_hot(actual: Array) -> bool:
    """A few rows may have no class."""
    counts = actual[:, np.isfinite(actual).all(axis=0)].sum(axis=0)
    return bool(counts.size and counts.max() == 1 and counts.mean() > 0.95)


def _of_numbers(layout: Layout, options: Options) -> Layout:
    """With the task that was given, else the one that the values show."""
    _check_count(len(layout.targets))
    sample, table = layout.opened.sample, layout.opened.table.name
    actual = layout.actual(sample).values
    predicted = layout.predicted(sample).values if layout.predicted else None
    task = _TASKS.get(options.task) or ("multilabel" if _are_indicators(actual) else "multioutput")
    if task == "multioutput":
        if predicted is None or options.proba or any(options.score or ()) or options.threshold is not None:
            raise InputError(
                f"The actuals of {table} are quantities, and scores and thresholds are for labels. "
                "Name each output's prediction with --predicted."
            )
        if (
            not options.task
            and _whole(actual)
            and _whole(predicted)
            and len(np.unique(actual[np.isfinite(actual)])) <= _FEW
        ):
            raise ChoiceError(
                f"The targets of {table} are a few whole numbers, which could be classes or quantities.",
                [{"task": "multioutput"}],
                "If each target has classes of its own, report on one at a time, with --actual and --predicted.",
            )
        return replace(layout, score=None)
    if not options.task and _is_one_hot(actual):
        raise ChoiceError(
            f"No row of {table} has more than one label, as in a one-hot coding of classes.",
            [{"task": "multilabel"}],
            "For a report on classes, give each row's class in one column.",
        )
    decisions, score = layout.predicted, layout.score
    if predicted is not None and not _are_indicators(predicted):
        if score and (options.score or options.proba):
            raise InputError(
                f"The predictions of {table} are not all 1 or 0. Give them as the scores, or correct them."
            )
        decisions, score = None, layout.predicted
    return Layout(
        layout.opened,
        task,
        layout.targets,
        Indicators(layout.actual, table),
        decisions and Indicators(decisions, table),
        score,
    )


def _of_sets(opened: OpenedTable, places: Sequence[Place], options: Options) -> Layout | None:
    columns = [opened.sample[each.column] for each in places]
    listed = [as_lists(each) is not None for each in columns]
    texts = [
        each.cast(pl.String) for each, is_list in zip(columns, listed, strict=True) if not is_list and is_text(each)
    ]
    told = options.task == "multilabel"
    every = {each for values in texts for each in values.drop_nulls().unique()}
    marks = [mark for mark in DELIMITERS if any(mark in each for each in every)]
    # A space separates labels only where nothing else can.
    delimiter = next((mark for mark in marks or " " * told if look_like_sets(every, mark)), "")
    if not told:
        several = any(((lists := as_lists(each)) is not None and (lists.list.len() > 1).any()) for each in columns)
        if options.task or not (several or delimiter):
            return None
    members = [
        Members(place, None if is_list else delimiter or [*marks, *DELIMITERS][0])
        for place, is_list in zip(places, listed, strict=True)
    ]
    spellings = [_labels(opened, each) for each in members]
    if len(spellings) > 1 and all(spellings) and not set.intersection(*({*map(normalise_label, e)} for e in spellings)):
        raise InputError(
            f"{places[1]} has the labels {format_list(spellings[1])}, and {places[0]} has "
            f"{format_list(spellings[0])}. Use the same labels in both."
        )
    # A prediction that differs from an actual label only as typing does is that label.
    actual = {normalise_label(label): label for label in spellings[0]}
    meant = {label: actual.get(normalise_label(label), label) for label in spellings[-1]}
    meant |= {label: label for label in spellings[0]}
    targets = sorted(set(meant.values()), key=natural_key)
    _check_count(len(targets))
    if not targets:
        raise InputError(f"There is no label in {places[0]}. Choose another column.")
    at = {label: place for place, label in enumerate(targets)}
    codes = {spelling: at[label] for spelling, label in meant.items()}
    cells = [
        Sets(each, codes, len(targets), _blank_is_missing(values, each, opened.untyped))
        for each, values in zip(members, columns, strict=True)
    ]
    return Layout(opened, "multilabel", targets, cells[0], cells[1] if len(cells) > 1 else None)


def _labels(opened: OpenedTable, members: Members) -> list[str]:
    def merge(left: Distinct, right: Distinct) -> Distinct:
        _check_count(len(left.parts[0]))
        return left.merge(right)

    found = opened.table.map_reduce([members.place.column], lambda chunk: Distinct(members(chunk)[0]), merge)
    labels: list[str] = found.values().sort().to_list()
    longest = max(map(len, labels), default=0)
    limits.check_limit(longest, limits.TEXT, f"characters in a label of {members.place}", "Choose a column of labels.")
    return labels


def _blank_is_missing(values: pl.Series, members: Members, untyped: bool) -> bool:
    return members.delimiter is None or (not untyped and bool((values.cast(pl.String) == "").any()))


def are_ranks(layout: Layout) -> bool:
    """Whether the scores' names say that they are no probabilities."""
    return layout.score is not None and any(map(names.is_rank, layout.score.columns))
