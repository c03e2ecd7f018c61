"""From sources to a Dataset."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import msgspec
import polars as pl

from reporter.data import limits
from reporter.data.build.batches import Batcher, TableDataset
from reporter.data.build.costs import add_costs
from reporter.data.build.probe import select_predictions_file
from reporter.data.build.screening import withhold
from reporter.data.build.slices import add_groupings
from reporter.data.build.sources import JoinedSources, join_sources, open_source
from reporter.data.build.summary import summarise_data
from reporter.data.build.thresholds import reader_as_logged
from reporter.data.build.validation import Requirements, RowCounts, count_rows
from reporter.data.engine.table import ACTUAL, BENCHMARK, CUTOFF, MATCHED, SERIES, TIME, WEIGHT, Table, distinct_names
from reporter.data.forecast.ordering import Order, cast_history, put_in_order
from reporter.data.forecast.simple import simple_column
from reporter.data.schema.casting import KEYS
from reporter.data.schema.infer import infer_history_schema, infer_schema
from reporter.data.schema.schema import Model, Schema
from reporter.data.schema.scores import Labelling, PredictionReader, ScoreInterpreter, choose_labelling, quantity_reader
from reporter.errors import InputError
from reporter.options import Options
from reporter.record.provenance import Origin
from reporter.source import Source


def open_dataset(
    sources: Sequence[Source],
    options: Options,
    *,
    comparing: bool = False,
    history: Source | None = None,
    actuals: Source | None = None,
) -> TableDataset:
    """The sources' validated rows. The first is the reference; outside a comparison, the last is reported on."""
    limits.check_limit(len(sources), limits.MODELS, "models", "Compare fewer at a time.")
    sources = [select_predictions_file(source, options) for source in sources]
    main = sources[0 if comparing else -1]
    if history is None and "history" in main.companions and options.actual in (None, main.stored.actual):
        history = Source(main.companions["history"], Origin(name="history"), file="the stored history")
    if history:
        options = msgspec.structs.replace(options, history=options.history or history.origin.name)

    with ThreadPoolExecutor(1) as pool:
        opened = [open_source(source, options, len(sources) > 1) for source in sources]
        digests = [pool.submit(each.digest) for each in opened]
        more = {name: open_source(each, options) for name, each in (("history", history), ("actuals", actuals)) if each}
        more_digests = {name: pool.submit(each.digest) for name, each in more.items()}

        truth = (actuals, more["actuals"]) if actuals else None
        schema = infer_schema(list(zip(sources, opened, strict=True)), options, truth, comparing=comparing)
        joined, past = join_sources(schema), None
        if history:
            past_schema = infer_history_schema(more["history"], history.stored, schema.main)
            past = cast_history(past_schema, schema.main, has_dates=joined.has_dates)
        order = put_in_order(joined.table, schema, has_dates=joined.has_dates, history=past, unsplit=joined.unsplit)
        champions = {
            at: each.stored
            for at, each in enumerate(sources)
            if each.keeps_threshold or not (comparing or each is main)
        }
        dataset = _build_dataset(schema, joined, order, champions)
        add_costs(dataset, schema.main)
        add_groupings(dataset, schema)
        withhold(dataset, schema, main)

        names = {model.source.number: model.name for model in reversed(schema.models)} if len(sources) > 1 else {}
        if not comparing or len(sources) == 1:
            names[schema.main.number] = "predictions"
        every = {**{name: digests[at] for at, name in sorted(names.items())}, **more_digests}
        found = {name: digest.result() for name, digest in every.items()}
    dataset.reading = msgspec.structs.replace(dataset.reading, file=main.file, digests=found)
    return dataset


def _build_dataset(schema: Schema, joined: JoinedSources, order: Order, champions: dict[int, Options]) -> TableDataset:
    """`champions` has the stored options of the sources that keep their threshold, by their number."""
    table, training = order.table, joined.training
    requirements, counts = _validate(schema, table, schema.models)
    if not counts.rows:
        reasons = ", ".join(f"{count:,} {reason.replace('-', ' ')}" for reason, count in counts.left_out.items())
        raise InputError(f"There are no rows to evaluate in {table.name}: {reasons}. Check the choice of columns.")
    training_requirements, training_counts = requirements, RowCounts()
    if training:
        own = [model for model in schema.models if model.source is schema.main]
        comparable = training.without(set(training.columns) - set(table.columns))
        training_requirements, training_counts = _validate(schema, comparable, own)

    labelling = None
    readers: Sequence[PredictionReader]
    if schema.task == "classification":
        labelling, readers = _interpret_classes(schema, table, requirements, counts, training_counts, champions)
    else:
        readers = [quantity_reader(model) for model in schema.models]
    class_index = labelling.index if labelling else None
    naive = simple_column(order.forecasts[0]) if order.forecasts else None
    batcher = Batcher(
        requirements,
        readers,
        class_index,
        clean=not counts.left_out,
        ids=schema.main.keys.get("id"),
        benchmark=BENCHMARK if BENCHMARK in table.columns else naive,
        scaled=order.scale_from is not None,
        has_horizon=order.horizon is not None,
        forecasts=order.forecasts,
    )
    dataset = TableDataset(table, batcher, summarise_data(schema, joined, order, counts, batcher, labelling))
    if training and training_counts.rows:
        its_readers = [each for each, model in zip(readers, schema.models, strict=True) if model.source is schema.main]
        its_batcher = Batcher(training_requirements, its_readers, class_index, clean=not training_counts.left_out)
        unscaled = {"scale_from": None, "season": None, "benchmark": None, "series": training_counts.count_series()}
        reading = msgspec.structs.replace(dataset.reading, rows=training_counts.rows, **unscaled)
        dataset.training = TableDataset(training, its_batcher, reading)
        dataset.reading = msgspec.structs.replace(dataset.reading, training_rows=training_counts.rows)
    return dataset


def _validate(schema: Schema, table: Table, models: Sequence[Model]) -> tuple[Requirements, RowCounts]:
    """What a row needs for these models, and the count of the rows that have it."""
    keys = [key for key in (SERIES, TIME, CUTOFF, *map(KEYS.get, schema.join_keys)) if key in table.columns]
    predictions = distinct_names(name for model in models for name in model.typed_columns())
    requirements = Requirements(
        tuple(distinct_names(keys)), tuple(predictions), WEIGHT in table.columns, MATCHED in table.columns
    )
    labels, scores = [], []
    if schema.task == "classification":
        labels = [ACTUAL, *(each.source.typed_name(each.parts.predicted) for each in models if each.parts.predicted)]
        scores = [each.source.typed_name(each.parts.score) for each in models if each.parts.score]
    return requirements, count_rows(table, requirements, labels, scores)


def _interpret_classes(
    schema: Schema,
    table: Table,
    requirements: Requirements,
    counts: RowCounts,
    training_counts: RowCounts,
    champions: dict[int, Options],
) -> tuple[Labelling, Sequence[PredictionReader]]:
    """The classes to report, and each model's reader."""
    with_columns = {schema.classes.code(label) or 0 for model in schema.models for label in model.parts.proba}
    present = counts.classes | training_counts.classes | with_columns
    labelling = choose_labelling(schema.classes, present, schema.main.options, table.name)
    has_scores = any(model.parts.numbers() for model in schema.models)
    sample = requirements.usable(table.sample(requirements.columns))[0] if has_scores else pl.DataFrame()
    interpreters = (ScoreInterpreter(each.name, each.parts, each.source, labelling, sample) for each in schema.models)
    return labelling, [
        reader_as_logged(each, champions[each.source.number], counts.unbounded)
        if each.source.number in champions
        else each.build_reader(counts.unbounded)
        for each in interpreters
    ]
