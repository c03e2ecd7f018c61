"""Opens a reference: the same model's predictions on other rows, read as the rows under review were."""

from contextlib import suppress
from typing import Any, NamedTuple

import polars as pl
from msgspec.structs import replace

from reporter.data import column_names as names
from reporter.data.build.batches import TableDataset
from reporter.data.build.open import open_dataset
from reporter.data.build.probe import select_predictions_file
from reporter.data.build.sources import open_source
from reporter.data.engine.table import WEIGHT, distinct_names, is_internal
from reporter.data.parse.values import format_list
from reporter.data.personal import declared_columns
from reporter.data.schema.schema import ROLES, Schema, match_column
from reporter.data.schema.scores import ClassReader
from reporter.data.slicing.features import Feature, Sampled, as_feature
from reporter.dataset import Grouping
from reporter.errors import ChoiceError, InputError
from reporter.options import COSTS, Options
from reporter.record.reference import ReferenceReading
from reporter.source import Source

_FOR_ANY_TABLE = ("encoding", "decimal", "date_order", "keep", "only_model", "currency", *COSTS)


class BothPeriods(NamedTuple):
    """The groupings of both datasets are the features that they share."""

    reference: TableDataset
    now: TableDataset
    reading: ReferenceReading


def open_reference(
    source: Source, dataset: TableDataset, options: Options, *, history: Source | None, actuals: Source | None
) -> BothPeriods:
    """`dataset` has the rows under review, whose `history` and `actuals` may serve the reference too.

    It gains the reference's digest.
    """
    if dataset.schema is None:
        raise InputError(
            "--reference is for one target, and this table has several. "
            "Leave it out, or report on one with --actual COLUMN and --predicted COLUMN."
        )
    try:
        reference = _read(source, dataset, options, history, actuals)
        _check_classes(reference, dataset)
    except InputError as error:
        # A choice would be typed for the rows under review as well, so none is offered.
        problem = error.problem if isinstance(error, ChoiceError) else error
        raise InputError(
            f"--reference cannot be read as these rows were. {problem}\n"
            "It needs the same model's predictions and their actuals, best under the same column names."
        ) from None
    _read_score_alike(reference, dataset)
    digests = dataset.reading.digests | {"reference": reference.reading.digests["predictions"]}
    dataset.reading = replace(dataset.reading, digests=digests)
    return _with_features(reference, dataset, options)


def _schema(dataset: TableDataset) -> Schema:
    assert dataset.schema
    return dataset.schema


def _read(
    source: Source, dataset: TableDataset, options: Options, history: Source | None, actuals: Source | None
) -> TableDataset:
    source = select_predictions_file(source, Options())
    opened = open_source(source, options)
    source, alike = replace(source, table=opened), _same_options(dataset, options, opened.table.columns)
    if actuals and not (alike.actual or source.stored.actual):
        with suppress(InputError):  # the table of actuals may cover the later period alone
            joined = replace(alike, actual=options.actual, actuals=actuals.origin.name)
            return _open(source, joined, history, actuals)
    return _open(source, alike, history, None)


def _open(source: Source, options: Options, history: Source | None, actuals: Source | None) -> TableDataset:
    if history or "history" in source.companions:
        with suppress(ChoiceError):  # a given history may begin after the reference
            past = None if "history" in source.companions else history
            return open_dataset([source], options, one_model=True, history=past, actuals=actuals)
    if options.horizon == "all":
        options = replace(options, horizon=None)
    return open_dataset([source], options, one_model=True, actuals=actuals)


def _same_options(dataset: TableDataset, options: Options, columns: tuple[str, ...]) -> Options:
    """What was given or worked out for the rows under review, as far as the reference has their columns."""
    reading, schema = dataset.reading, _schema(dataset)
    parts = schema.models[schema.main_model].parts

    def has(*wanted: str | None) -> bool:
        return all(name and match_column(name, columns) for name in wanted)

    same: dict[str, Any] = {name: getattr(options, name) for name in _FOR_ANY_TABLE}
    same |= {"task": reading.task, "positive": reading.positive, "threshold": reading.threshold, "slice": ()}
    same |= {"season": reading.season, "horizon": options.horizon}
    # A key that was only detected is detected again, since a chosen one would cost the rows that lack it.
    same |= {role: "" for role in ROLES if getattr(options, role) == ""}
    # A forecast cannot do without its keys, though, and a gap in the reference would hide them from detection.
    needed = ("actual", "benchmark", *(("time", "series", "cutoff") if reading.task == "forecast" else ()))
    for role in ROLES:
        named = reading.columns.get(role, [])
        if named and has(*named) and (getattr(options, role) or role in needed):
            same[role] = named if role == "series" else named[0]
    # Weighted results cannot be set beside unweighted ones.
    same["weight"] = reading.columns.get("weight", [""])[0]
    if has(*distinct_names([parts.predicted, *parts.numbers()])):
        same |= {"predicted": parts.predicted, "score": parts.score}
        same |= {"quantile": parts.quantiles or None}
        # Of many classes, the reference may have columns for more.
        same |= {"proba": parts.proba or None} if options.proba or reading.task == "binary" else {}
    return Options.of(same)


def _check_classes(reference: TableDataset, dataset: TableDataset) -> None:
    theirs, ours = reference.reading.labels, dataset.reading.labels
    if dataset.reading.positive is None and ours and len({*theirs} & {*ours}) < 2:
        raise InputError(f"Its classes are {format_list(theirs)}, and those here are {format_list(ours)}.")


def _read_score_alike(reference: TableDataset, dataset: TableDataset) -> None:
    """A column of the same name means the same, whatever the reference's own values would suggest."""
    ours, theirs = dataset.batcher.readers[_schema(dataset).main_model], reference.batcher.readers[0]
    score = dataset.reading.columns.get("score")
    is_alike = score and score == reference.reading.columns.get("score")
    if is_alike and isinstance(ours, ClassReader) and isinstance(theirs, ClassReader) and theirs.cut is None:
        reader = replace(theirs, inverted=ours.inverted, confidence=ours.confidence)
        reference.batcher = replace(reference.batcher, readers=[reader])


def _unused(dataset: TableDataset, taken: set[str]) -> list[str]:
    outputs = _schema(dataset).main.output_columns
    return [
        name
        for name in dataset.table.columns
        if not (is_internal(name) or name in outputs or names.squash(name) in taken or names.is_about_results(name))
    ]


def _with_features(reference: TableDataset, dataset: TableDataset, options: Options) -> BothPeriods:
    sides = [replace(each, groupings=[], binners={}) for each in (reference, dataset)]
    taken = {names.squash(name) for side in sides for name in _columns_with_a_role(side)}
    theirs, ours = (_unused(side, taken) for side in sides)
    known = set(theirs)
    pairs = {name: twin for name in ours if (twin := name if name in known else match_column(name, theirs))}
    labels = [each.reading.labels if each.reading.positive is None else [] for each in sides]
    reading = ReferenceReading(
        rows_left_out=reference.reading.rows_left_out,
        features={},
        skipped={},
        only_now=[name for name in ours if name not in pairs],
        only_reference=sorted(known - set(pairs.values()), key=theirs.index),
        classes_only_now=[label for label in labels[1] if label not in labels[0]],
        classes_only_reference=[label for label in labels[0] if label not in labels[1]],
    )
    samples = [_sampled(side, list(columns)) for side, columns in zip(sides, (pairs.values(), pairs), strict=True)]
    declared = declared_columns(options)
    for name, twin in pairs.items():
        try:
            found = as_feature(samples[0][twin], samples[1][name], declared)
        except (ValueError, OverflowError, pl.exceptions.PolarsError):
            found = "unsupported"
        if not isinstance(found, Feature):
            reading.skipped[name] = found
            continue
        reading.features[name] = found.kind
        for side, binner in zip(sides, found.binners, strict=True):
            # Under a name of its own, since the search for weak groups has coded this column with other bins.
            side.groupings.append(Grouping(f"{name} (reference)", binner.labels, "candidate"))
            side.binners[side.groupings[-1].column] = binner
    return BothPeriods(sides[0], sides[1], reading)


def _columns_with_a_role(dataset: TableDataset) -> list[str]:
    """Columns that only group or price the rows are features too."""
    schema, columns = _schema(dataset), dataset.reading.columns
    roles = (*ROLES, "predicted", "score", "proba", "quantile", "model_column")
    keys = [schema.actuals.keys[key] for key in schema.join_keys] if schema.actuals else []
    return [*keys, *(name for role in roles for name in columns.get(role, ()))]


def _sampled(dataset: TableDataset, columns: list[str]) -> dict[str, Sampled]:
    if not columns:
        return {}
    main, requirements = _schema(dataset).main, dataset.batcher.requirements
    sample = main.sample
    # The sample that came with the table saves a pass, where every row is evaluated and counts alike.
    if requirements.weighted or dataset.reading.rows != main.opened.table.height or not {*columns} <= {*sample.columns}:
        sample = requirements.usable(dataset.table.sample(distinct_names([*requirements.columns, *columns])))[0]
    marks = main.decimal_marks().including(sample)
    weights = sample[WEIGHT].to_numpy() if requirements.weighted else None
    return {name: Sampled(sample[name], dataset.table.height, marks, weights) for name in columns}
