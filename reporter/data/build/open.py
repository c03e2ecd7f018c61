"""From sources to a Dataset."""

import logging
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import msgspec
import polars as pl

from reporter.data import limits
from reporter.data.build.batches import Batcher, TableDataset
from reporter.data.build.choices import with_working_choices
from reporter.data.build.costs import add_costs
from reporter.data.build.grades import add_grades
from reporter.data.build.history import DatasetWithHistory
from reporter.data.build.overlap import keep_overlap
from reporter.data.build.probe import select_predictions_file
from reporter.data.build.protected import add_protected
from reporter.data.build.screening import with_pseudonyms_of, withhold
from reporter.data.build.slices import add_groupings
from reporter.data.build.sources import JoinedSources, join_sources, open_source
from reporter.data.build.summary import summarise_data
from reporter.data.build.thresholds import reader_as_logged
from reporter.data.build.validation import Requirements, RowCounts, count_rows
from reporter.data.engine.table import ACTUAL, BENCHMARK, CUTOFF, MATCHED, SERIES, TIME, WEIGHT, Table, distinct_names
from reporter.data.forecast.ordering import Order, cast_history, put_in_order
from reporter.data.forecast.simple import simple_column
from reporter.data.io.files import OpenedTable
from reporter.data.parse.values import format_list
from reporter.data.schema.casting import KEYS
from reporter.data.schema.choices import drop_stale_options
from reporter.data.schema.infer import infer_history_schema, infer_schema
from reporter.data.schema.schema import Model, Schema
from reporter.data.schema.scores import Labelling, PredictionReader, ScoreInterpreter, choose_labelling, quantity_reader
from reporter.data.schema.stacked import Part, unstack
from reporter.errors import Choice, ChoiceError, InputError
from reporter.options import Options
from reporter.record.provenance import PREDICTIONS_OF, Origin
from reporter.source import Source

log = logging.getLogger(__name__)

# A larger table's choices are offered untried, since each try reads it again.
_MOST_ROWS_TRIED = 200_000


def open_dataset(
    sources: Sequence[Source],
    options: Options,
    *,
    comparing: bool = False,
    one_model: bool = False,
    history: Source | None = None,
    actuals: Source | None = None,
) -> TableDataset:
    """The sources' validated rows. The first is the reference; outside a comparison, the last is reported on.

    A lone source may hold several models, side by side or stacked, unless `one_model` is needed.
    """
    limits.check_limit(len(sources), limits.MODELS, "models", "Compare fewer at a time.")
    sources = [select_predictions_file(source, options) for source in sources]
    main_at = 0 if comparing else len(sources) - 1
    main, one_model = sources[main_at], not comparing and (one_model or len(sources) > 1)
    is_stored = history is None and "history" in main.companions and options.actual in (None, main.stored.actual)
    if is_stored:
        history = Source(main.companions["history"], Origin(name="history"), file="the stored history")
    if history:
        options = msgspec.structs.replace(options, history=options.history or history.origin.name)

    with ThreadPoolExecutor(1) as pool:
        opened = [open_source(source, options, len(sources) > 1) for source in sources]
        digests = [pool.submit(each.digest) for each in opened]
        more = {name: open_source(each, options) for name, each in (("history", history), ("actuals", actuals)) if each}
        more_digests = {name: pool.submit(each.digest) for name, each in more.items()}
        if len(tables := [*opened, *more.values()]) > 1:
            opened = [with_pseudonyms_of(tables, each) for each in opened]
            more = {name: with_pseudonyms_of(tables, each) for name, each in more.items()}

        def read(choice: Choice) -> tuple[TableDataset, Schema, list[Part]]:
            dropped = {name: None for name, value in choice.items() if value is None}
            chosen = msgspec.structs.replace(Options.of(choice).over(options), **dropped)
            parts = unstack(list(zip(sources, opened, strict=True)), chosen, main_at, one_model=one_model)
            truth = (actuals, more["actuals"]) if actuals else None
            past = (history, more["history"]) if history and "history" not in dropped else None
            is_comparison = comparing or len(parts) > len(sources)
            one = partial(_read, parts, chosen, truth, past, comparing=is_comparison, one_model=one_model)
            # A frame is in no option, and must not be passed over.
            said = msgspec.structs.replace(chosen, actuals=actuals.origin.name) if actuals else chosen
            return *_one_or_several(one, parts, said, comparing=is_comparison), parts

        try:
            dataset, schema, parts = read({})
        except ChoiceError as error:
            if is_stored and {"history": None} in error.choices:
                raise InputError(f"{error.problem} Log the history again, or give another with --history.") from None
            if sum(each.table.height for each in (*opened, *more.values())) > _MOST_ROWS_TRIED:
                raise
            raise with_working_choices(error, read) from None
        withhold(dataset, schema, main)
        if deduced := dataset.reading.deduced:
            log.warning("The role of '%s' was worked out from its values. Check that it is right.", deduced)
        if unused := dataset.reading.unused_outputs:
            log.warning("Not evaluated, though they look like a model's output: %s", format_list(unused))

        names = {parts[model.source.number].number: PREDICTIONS_OF + model.name for model in reversed(schema.models)}
        if not comparing or len(sources) == 1:
            names[main_at] = "predictions"
        every = {**{name: digests[at] for at, name in sorted(names.items())}, **more_digests}
        found = {name: digest.result() for name, digest in every.items()}
    dataset.reading = msgspec.structs.replace(dataset.reading, file=main.file, digests=found)
    return dataset


def _one_or_several(
    read_one: Callable[[], tuple[TableDataset, Schema]], parts: Sequence[Part], options: Options, *, comparing: bool
) -> tuple[TableDataset, Schema]:
    """A table is read as having several targets where the options say so, or where it has no reading with one."""
    refusal = InputError(
        "No outputs or labels were found. Repeat --actual and --predicted in pairs, or name one column of lists or "
        "of labels such as a|b with each. Several targets cannot be forecasts, nor have classes of their own."
    )
    stored = parts[0 if comparing else -1].source.stored
    if not options.over(drop_stale_options(options, stored)).has_several_targets:
        try:
            return read_one()
        except InputError as error:
            refusal = error
    from reporter.data.build.several_targets import open_targets

    if found := open_targets(parts, options, comparing=comparing):
        return found
    raise refusal


def _read(
    parts: Sequence[Part],
    options: Options,
    actuals: tuple[Source, OpenedTable] | None,
    history: tuple[Source, OpenedTable] | None,
    *,
    comparing: bool,
    one_model: bool,
) -> tuple[TableDataset, Schema]:
    tables = [(part.source, part.opened) for part in parts]
    schema = infer_schema(tables, options, actuals, comparing=comparing, one_model=one_model)
    stack, past = parts[schema.main.number].stack, None
    try:
        joined = join_sources(schema)
    except InputError as error:
        if stack is None or not comparing or isinstance(error, ChoiceError):
            raise
        raise stack.choice_error(str(error)) from None
    if history:
        past_schema = infer_history_schema(history[1], history[0].stored, schema.main)
        past = cast_history(past_schema, schema.main, has_dates=joined.has_dates)
        past = past.cache([SERIES] if SERIES in past.columns else [])
    order = put_in_order(joined.table, schema, has_dates=joined.has_dates, history=past, unsplit=joined.unsplit)
    order, overlap = keep_overlap(order, joined.longest)
    champions = {
        at: part.source.stored
        for at, part in enumerate(parts)
        if part.source.keeps_threshold or not (comparing or at == schema.main.number)
    }
    dataset = _build_dataset(schema, joined, order, champions)
    dataset.schema, dataset.reading = schema, msgspec.structs.replace(dataset.reading, overlap=overlap)
    if stack and stack.column:
        columns = dataset.reading.columns | {"model_column": [stack.column]}
        dataset.reading = msgspec.structs.replace(dataset.reading, columns=columns)
    add_costs(dataset, schema.main)
    add_grades(dataset, schema.main)
    add_groupings(dataset, schema)
    add_protected(dataset, schema.main)
    return dataset, schema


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
    if order.history is not None:
        dataset = DatasetWithHistory(table, batcher, dataset.reading, past=order.history)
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
