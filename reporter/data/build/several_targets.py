"""From tables with several targets to a Dataset.

A checksum of each row's actuals, and one of each model's outputs, stand in for them wherever rows are counted, joined
or told apart. So weights, keys, splits and the alignment of models work as they do for one target.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial, reduce

import msgspec
import numpy as np
import polars as pl
from msgspec.structs import replace

from reporter.data.build.batches import Batcher, TableDataset, codes_of
from reporter.data.build.slices import add_groupings
from reporter.data.build.sources import JoinedSources, join_sources
from reporter.data.build.validation import Requirements, count_rows
from reporter.data.engine.table import CHUNK_CELLS, ROW, SERIES, TIME, WEIGHT, distinct_names, internal_column
from reporter.data.forecast.ordering import put_in_order
from reporter.data.parse.labels import Classes, natural_key
from reporter.data.parse.values import format_list
from reporter.data.schema.choices import drop_absent_columns, drop_stale_options
from reporter.data.schema.infer import infer_keys, name_models
from reporter.data.schema.schema import Model, Schema, TableSchema
from reporter.data.schema.stacked import Part
from reporter.data.targets.cells import Cells, Matrix, Renamed
from reporter.data.targets.layout import Layout, are_ranks, find_layout, with_labels
from reporter.dataset import Array, Batch, ModelOutputs, Prediction, Summary
from reporter.errors import ChoiceError, InputError
from reporter.options import DECISIVE, Options, flag
from reporter.record.data_summary import DataSummary

_ACTUALS, _OUTPUTS = internal_column("actuals"), internal_column("outputs")
# Of the options that can change a result, those that apply here. Any other is refused, so that none is ignored.
_UNDERSTOOD = {
    *("task", "actual", "predicted", "score", "proba", "weight", "id", "series", "time", "slice", "split", "fold"),
    *("model_column", "only_model", "sheet", "encoding", "decimal", "date_order", "threshold", "primary"),
}
_DEFAULT_THRESHOLD = 0.5
# What a blank cell counts as in a checksum.
_GAP = -np.e


def open_targets(parts: Sequence[Part], options: Options, *, comparing: bool) -> tuple[TableDataset, Schema] | None:
    """None where the main table does not hold several targets."""
    main_at = 0 if comparing else len(parts) - 1
    own = []
    for at, part in enumerate(parts):
        given = options if at == main_at else drop_absent_columns(options, part.opened.sample.columns)
        if (
            at != main_at
            and part.source.stored.threshold is not None
            and (part.source.keeps_threshold or not comparing)
        ):
            given = replace(given, threshold=None)
        own.append(given.over(drop_stale_options(given, part.source.stored)))
    if (main := find_layout(parts[main_at].opened, own[main_at])) is None:
        return None
    _refuse_other_options(own[main_at])
    if comparing and len(parts) < 2:
        raise InputError("A comparison needs two models. With several targets, give each in a table of its own.")
    found = [main if at == main_at else find_layout(part.opened, own[at]) for at, part in enumerate(parts)]
    layouts = _alike(found, main, parts)

    tables = tuple(
        _schema(each, own[at], parts[at].source.stored, at, at == main_at) for at, each in enumerate(layouts)
    )
    named = name_models([part.source.origin.name for part in parts], tables)
    models = tuple(_Model(each.name, each.source, each.parts) for each in named)
    schema = Schema("regression", Classes(), tables, tables[main_at], models, None, ())
    readers = [
        _reader(layout, model, at == main_at) for at, (layout, model) in enumerate(zip(layouts, models, strict=True))
    ]
    dataset = _build(schema, join_sources(schema), layouts[main_at], readers)
    add_groupings(dataset, schema)
    return dataset, schema


def _refuse_other_options(options: Options) -> None:
    for name, value in options.given().items():
        if (
            name in (*DECISIVE, "history", "actuals", "reference")
            and name not in _UNDERSTOOD
            and value not in ("", ("",))
        ):
            raise InputError(
                f"{flag(name)} is for one target, and this table has several. "
                "Leave it out, or report on one with --actual COLUMN and --predicted COLUMN."
            )


def _alike(found: Sequence[Layout | None], main: Layout, parts: Sequence[Part]) -> list[Layout]:
    """Each table's layout, with the main one's targets in the same order."""
    layouts = [each for each in found if each]
    if len(layouts) == len(found) and all(each.names_its_labels and not each.score for each in layouts):
        labels = sorted({label for each in layouts for label in each.targets}, key=natural_key)
        return [with_labels(each, labels) for each in layouts]
    for layout, part in zip(found, parts, strict=True):
        if layout is None or layout.task != main.task or set(layout.targets) != set(main.targets):
            theirs = f"has {format_list(layout.targets)}" if layout else "has one"
            raise InputError(
                f"{main.opened.table.name} has the targets {format_list(main.targets)}, and {part.opened.table.name} "
                f"{theirs}. Compare models of the same targets and task, under the same names."
            )
    return [_in_order(each, main.targets) for each in layouts]


class _Reordered(msgspec.Struct, frozen=True):
    cells: Cells
    order: list[int]

    @property
    def columns(self) -> Sequence[str]:
        return self.cells.columns

    def __call__(self, chunk: pl.DataFrame) -> Matrix:
        values, missing, gaps = self.cells(chunk)
        return Matrix(values[self.order], missing, None if gaps is None else gaps[self.order])


def _in_order(layout: Layout, targets: Sequence[str]) -> Layout:
    if list(layout.targets) == list(targets):
        return layout
    places = {name: at for at, name in enumerate(layout.targets)}
    order = [places[name] for name in targets]
    predicted, score = (each and _Reordered(each, order) for each in (layout.predicted, layout.score))
    return replace(layout, targets=targets, actual=_Reordered(layout.actual, order), predicted=predicted, score=score)


def _pieces(chunk: pl.DataFrame, targets: int) -> Iterator[pl.DataFrame]:
    """One column may hold thousands of targets, which must not all be unpacked at once."""
    return chunk.iter_slices(max(CHUNK_CELLS // targets, 1))


def _checksums(chunk: pl.DataFrame, cells: Sequence[Cells], actual: Cells, targets: int, name: str) -> pl.DataFrame:
    """Each target moves it, whatever its unit, and rounding to single precision does not.

    It is missing where the row has no value, or lacks one for a target whose actual it has.
    """
    factors, sums = np.random.default_rng(0).uniform(1, 2, (len(cells), targets)), [np.zeros(0)]
    for piece in _pieces(chunk, targets):
        total = np.full(piece.height, 10.0 * targets)
        for read, its in zip(cells, factors, strict=True):
            values, missing, gaps = read(piece)
            if gaps is not None:
                excused = gaps if read is actual else actual(piece).gaps
                missing = missing | (gaps if excused is None else gaps > excused).any(axis=0)
                values = np.where(gaps, _GAP, values)
            if values.dtype == bool:
                target, row = np.divmod(np.flatnonzero(values), piece.height)
                total += np.bincount(row, its[target], piece.height)
            else:
                total += np.einsum("t,tr->r", its, np.arcsinh(np.where(missing, 0, values)))
            total[missing] = np.nan
        sums.append(total)
    return pl.DataFrame({name: np.concatenate(sums)})


def _columns(*cells: Cells | None) -> list[str]:
    return [name for each in cells if each for name in each.columns]


def _carried(number: int, column: str) -> str:
    return internal_column(f"{number}::{column}")


def _renamed(chunk: pl.DataFrame, columns: Sequence[str], number: int) -> pl.DataFrame:
    return pl.DataFrame([chunk[name].alias(_carried(number, name)) for name in columns])


def _schema(layout: Layout, options: Options, stored: Options, number: int, is_main: bool) -> TableSchema:
    table, sample = layout.opened.table, layout.opened.sample
    outputs = [each for each in (layout.predicted, layout.score) if each]
    for name, cells in ((_ACTUALS, [layout.actual]), (_OUTPUTS, outputs)):
        # Without the layout, whose table cannot travel to Spark's executors.
        work = partial(_checksums, cells=cells, actual=layout.actual, targets=len(layout.targets), name=name)
        read = distinct_names([ROW, *_columns(layout.actual, *cells)])
        table, sample = table.derive(read, [name], work), sample.hstack(work(sample))
    if not is_main:
        columns = _columns(*outputs)
        carried = [_carried(number, name) for name in columns]
        table = table.derive(columns, carried, partial(_renamed, columns=columns, number=number))
    # The search for weak groups knows one target only.
    options = replace(options, actual=None, cutoff="", slice=options.slice or ())
    opened, aside = replace(layout.opened, table=table, sample=sample), _columns(layout.actual, *outputs)
    return replace(infer_keys(opened, options, _ACTUALS, _OUTPUTS, aside), number=number, stored=stored)


class _Model(Model, frozen=True):
    def typed_columns(self) -> list[str]:
        """With the columns that its outputs are read from."""
        prefix = _carried(self.source.number, "")[:-1]
        return [
            *super().typed_columns(),
            *(name for name in self.source.opened.table.columns if name.startswith(prefix)),
        ]


class _Reader(msgspec.Struct, frozen=True):
    model: ModelOutputs
    predicted: Cells | None
    score: Cells | None
    # Set where the decisions are made from the scores.
    threshold: float | None

    def __call__(self, chunk: pl.DataFrame, gaps: Array | None) -> Prediction:
        scores = _cleared(self.score(chunk).values, gaps) if self.score else None
        if scores is not None and self.threshold is not None:
            return Prediction(_cleared(scores >= self.threshold, gaps), scores)
        assert self.predicted
        return Prediction(_cleared(self.predicted(chunk).values, gaps), scores)


def _cleared(values: Array, gaps: Array | None) -> Array:
    return values if gaps is None else np.where(gaps, values.dtype.type(0), values)


def _reader(layout: Layout, model: Model, is_main: bool) -> _Reader:
    threshold, (predicted, score) = model.source.options.threshold, (layout.predicted, layout.score)
    if threshold is not None and not score:
        raise InputError(f"--threshold cuts scores, and {model.source.name} has none. Leave it out, or give --score.")
    if score and not predicted and threshold is None:
        values, missing, _ = score(layout.opened.sample)
        if are_ranks(layout) or ((values < 0) | (values > 1))[:, ~missing].any():
            problem = f"The scores of {model.source.name} are no probabilities, so their threshold is not known."
            raise ChoiceError(problem, [{"threshold": 0}], "That suits logits. Otherwise give your own.")
        threshold = _DEFAULT_THRESHOLD
    if not is_main:
        predicted, score = (
            each and Renamed(each, [_carried(model.source.number, name) for name in each.columns])
            for each in (predicted, score)
        )
    return _Reader(ModelOutputs(model.name, scores=score is not None), predicted, score, threshold)


class TargetDataset(TableDataset, kw_only=True):
    actual: Cells
    readers: Sequence[_Reader]

    @property
    def models(self) -> list[ModelOutputs]:
        return [each.model for each in self.readers]

    def map_reduce(
        self,
        summarise: Callable[[Batch], Summary],
        merge: Callable[[Summary, Summary], Summary],
        groups: Sequence[str] = (),
    ) -> Summary:
        self._code(groups)
        batcher, actual, readers, targets = self.batcher, self.actual, self.readers, len(self.reading.targets)

        def summaries(chunk: pl.DataFrame) -> Iterator[list[Summary]]:
            for piece in _pieces(batcher.requirements.usable(chunk)[0], targets):
                if batch := batcher(piece, groups):
                    values, _, gaps = actual(piece)
                    predictions = [read(piece, gaps) for read in readers]
                    yield [summarise(replace(batch, actual=_cleared(values, gaps), gaps=gaps, predictions=predictions))]

        # In lists, since a chunk may have no usable row.
        def combine(left: list[Summary], right: list[Summary]) -> list[Summary]:
            return [merge(left[0], right[0])] if left and right else left or right

        outputs = (cells for each in readers for cells in (each.predicted, each.score))
        columns = distinct_names([*batcher.columns, *_columns(actual, *outputs), *map(codes_of, groups)])
        return self.table.map_reduce(columns, lambda chunk: reduce(combine, summaries(chunk), []), combine)[0]


def _build(schema: Schema, joined: JoinedSources, layout: Layout, readers: Sequence[_Reader]) -> TargetDataset:
    main = schema.main
    # Like classes, several targets get no scale from their order in time.
    unscaled = replace(schema, task="classification")
    order = put_in_order(joined.table, unscaled, has_dates=joined.has_dates, history=None, unsplit=None)
    table = order.table
    keys = {role: key for role, key in (("series", SERIES), ("time", TIME)) if key in table.columns}
    checksums = tuple(each.typed_name(_OUTPUTS) for each in schema.sources)
    requirements = Requirements(tuple(keys.values()), checksums, WEIGHT in table.columns, joined=False)
    counts = count_rows(table, requirements, [], [])
    if not counts.rows:
        raise InputError(
            f"No row of {table.name} has an actual, and a prediction for each of its actuals. Check the columns."
        )
    left_out = counts.left_out + type(counts.left_out)({"other-split": joined.other_split})
    columns = {
        role: [name] for role, name in main.columns_by_role().items() if role not in ("actual", "series", "time")
    }
    columns |= {role: list(main.series_columns) if role == "series" else [main.keys["time"]] for role in keys}  # type: ignore[misc]
    cells = {"actual": layout.actual, "predicted": layout.predicted, "score": layout.score}
    thresholds = {each.model.name: each.threshold for each in readers}
    reading = DataSummary(
        task=layout.task,
        task_detected=schema.task_detected,
        rows=counts.rows,
        rows_left_out=sum(left_out.values()),
        left_out=dict(sorted(left_out.items())),
        columns={
            **{role: _columns(each) for role, each in cells.items() if each},
            **{str(role): names for role, names in columns.items()},
            **({"slice": distinct_names(main.options.slice)} if main.options.slice and any(main.options.slice) else {}),
        },
        unused_outputs=list(main.unused_outputs),
        training_rows=joined.training.height if joined.training else 0,
        aligned_by=joined.aligned_by,
        agreeing_columns=list(joined.agreeing_columns),
        targets=list(layout.targets),
        threshold=readers[main.number].threshold,
        thresholds=thresholds if len(set(thresholds.values())) > 1 else {},
        series=counts.count_series(),
        time_kind=order.time_kind,
    )
    batcher = Batcher(requirements, [], None, clean=True, ids=main.keys.get("id"))
    return TargetDataset(table, batcher, reading, actual=layout.actual, readers=readers)
