"""From sources to a Dataset."""

from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import msgspec
import polars as pl

from reporter.data import limits
from reporter.data.build.batches import Batcher, TableDataset
from reporter.data.build.joins import JOINED_ROLES, companion_roles
from reporter.data.build.probe import select_predictions_file
from reporter.data.build.slices import add_groupings
from reporter.data.build.sources import JoinedSources, ModelInput, assemble, open_source, typed_tables
from reporter.data.build.validation import Requirements, RowCounts, take_survey
from reporter.data.engine.table import ACTUAL, BENCHMARK, CUTOFF, MATCHED, SERIES, TIME, WEIGHT, Table, distinct_names
from reporter.data.forecast.ordering import Order, history_table, put_in_order
from reporter.data.forecast.scales import NAIVE
from reporter.data.schema.casting import KEYS
from reporter.data.schema.scores import Labelling, PredictionReader, ScoreInterpreter, choose_labelling, numeric_recipe
from reporter.errors import InputError
from reporter.options import Options, Task
from reporter.record.data_summary import DataSummary, LeftOut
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
    """The first source is the reference. Outside a comparison, the last is the one reported on."""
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

        assembly = assemble(
            sources, opened, options, (actuals, more["actuals"]) if actuals else None, comparing=comparing
        )
        table, training = typed_tables(assembly)
        parser, past = assembly.main, None
        if history:
            past = history_table(companion_roles(more["history"], parser.roles, history.stored, "history"), parser)
        order = put_in_order(table, parser, numeric=assembly.classes is None, history=past, training=training)
        dataset = _dataset(assembly, order, training)
        add_groupings(dataset, assembly)

        names = {each.parser.number: each.name for each in reversed(assembly.entrants)} if len(sources) > 1 else {}
        if not comparing or len(sources) == 1:
            names[parser.number] = "predictions"
        every = {**{name: digests[at] for at, name in sorted(names.items())}, **more_digests}
        found = {name: digest.result() for name, digest in every.items()}
    dataset.reading = msgspec.structs.replace(dataset.reading, file=main.file, digests=found)
    return dataset


def _dataset(assembly: JoinedSources, order: Order, training: Table | None) -> TableDataset:
    table, roles, entrants = order.table, assembly.main.roles, assembly.entrants
    requirements, survey = _survey(assembly, table, entrants)
    if not survey.rows:
        reasons = ", ".join(f"{count:,} {reason.replace('-', ' ')}" for reason, count in survey.left_out.items())
        raise InputError(f"There are no rows to evaluate in {table.name}: {reasons}. Check the choice of columns.")
    own = [each for each in entrants if each.parser is assembly.main]
    trained = training and _survey(assembly, training.without(set(training.columns) - set(table.columns)), own)
    labelling, recipes = _recipes(assembly, table, requirements, survey, trained[1] if trained else RowCounts())
    benchmark = BENCHMARK if BENCHMARK in table.columns else NAIVE if order.is_forecast else None
    batcher = Batcher(requirements, recipes, labelling, not survey.left_out, roles.columns.get("id"), benchmark)
    batcher = replace(batcher, scaled=order.scale_from is not None, has_horizon=order.has_horizon)
    dataset = TableDataset(table, batcher, _reading(assembly, order, survey, batcher))
    if training and trained and trained[1].rows:
        its_recipes = [recipe for recipe, each in zip(recipes, entrants, strict=True) if each.parser is assembly.main]
        its_batcher = Batcher(trained[0], its_recipes, labelling, not trained[1].left_out)
        unscaled = {"scale_from": None, "season": None, "benchmark": None, "series": trained[1].count_series()}
        reading = msgspec.structs.replace(dataset.reading, rows=trained[1].rows, **unscaled)
        dataset.training = TableDataset(training, its_batcher, reading)
        dataset.reading = msgspec.structs.replace(dataset.reading, training_rows=trained[1].rows)
    return dataset


def _survey(assembly: JoinedSources, table: Table, entrants: Sequence[ModelInput]) -> tuple[Requirements, RowCounts]:
    keys = [key for key in (SERIES, TIME, CUTOFF, *map(KEYS.get, assembly.join_keys)) if key in table.columns]
    predictions = distinct_names(name for each in entrants for name in each.columns)
    requirements = Requirements(
        tuple(distinct_names(keys)), tuple(predictions), WEIGHT in table.columns, MATCHED in table.columns
    )
    labels, scores = [], []
    if assembly.classes is not None:
        labels = [ACTUAL, *(each.parser.column(each.output.predicted) for each in entrants if each.output.predicted)]
        scores = [each.parser.column(each.output.score) for each in entrants if each.output.score]
    return requirements, take_survey(table, requirements, labels, scores)


def _recipes(
    assembly: JoinedSources, table: Table, requirements: Requirements, survey: RowCounts, trained: RowCounts
) -> tuple[Labelling | None, list[PredictionReader]]:
    classes, entrants = assembly.classes, assembly.entrants
    if classes is None:
        return None, [numeric_recipe(each.name, each.output, each.parser) for each in entrants]
    with_columns = {classes.code(label) or 0 for each in entrants for label in each.output.proba}
    labelling = choose_labelling(
        classes, survey.classes | trained.classes | with_columns, assembly.main.roles.options, table.name
    )
    has_scores = any(each.output.numbers() for each in entrants)
    sample = requirements.usable(table.sample(requirements.columns))[0] if has_scores else pl.DataFrame()
    classifiers = (
        ScoreInterpreter(each.name, each.output, each.parser, classes, labelling, sample) for each in entrants
    )
    return labelling, [classifier.recipe(survey.unbounded) for classifier in classifiers]


def _reading(assembly: JoinedSources, order: Order, survey: RowCounts, batcher: Batcher) -> DataSummary:
    roles, labelling = assembly.main.roles, batcher.labelling
    recipe = next(
        recipe for recipe, each in zip(batcher.recipes, assembly.entrants, strict=True) if each.parser is assembly.main
    )
    task: Task = "forecast" if order.is_forecast else "regression"
    if labelling:
        task = "binary" if labelling.binary else "multiclass"
    left_out = survey.left_out + Counter[LeftOut]({"other-split": assembly.other_split})
    return DataSummary(
        task=task,
        task_detected=roles.options.task is None,
        rows=survey.rows,
        rows_left_out=sum(left_out.values()),
        left_out=dict(sorted(left_out.items())),
        columns=_columns(assembly, order.table),
        layout=roles.layout,
        unused_actuals=assembly.unused_actuals,
        aligned_by=assembly.aligned_by,
        labels=labelling.names if labelling else [],
        positive=labelling.positive if labelling else None,
        threshold=recipe.threshold,
        confidence=recipe.confidence,
        interval_assumed=roles.interval_assumed and not labelling,
        series=survey.count_series(),
        time_kind=order.time_kind,
        season=(roles.options.season or 1) if order.scale_from else None,
        scale_from=order.scale_from,
        benchmark=None if batcher.benchmark is None else "naive" if batcher.benchmark == NAIVE else "column",
    )


def _columns(assembly: JoinedSources, table: Table) -> dict[str, list[str]]:
    roles = assembly.main.roles
    unused = {role for role in ("series", "time", "cutoff") if KEYS[role] not in table.columns}
    holder = (assembly.actuals or assembly.main).roles
    columns = {
        "actual": [holder.columns["actual"]],
        "predicted": distinct_names(output.predicted for output in roles.outputs),
        "score": distinct_names(output.score for output in roles.outputs),
        "proba": [name for output in roles.outputs for name in output.proba.values()],
        "quantile": [name for output in roles.outputs for name in output.quantiles.values()],
        **{role: [name] for role, name in roles.columns.items() if role not in unused},
        **{role: [name] for role, name in holder.columns.items() if role in JOINED_ROLES},
        "slice": distinct_names(roles.options.slice or ()),
    }
    return {role: names for role, names in columns.items() if names}
