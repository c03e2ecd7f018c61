"""The record's account of how the tables were read."""

from collections import Counter

from reporter.data.build.batches import Batcher
from reporter.data.build.sources import JoinedSources
from reporter.data.build.unpredicted import describe_unmatched, describe_unpredicted
from reporter.data.build.validation import RowCounts
from reporter.data.engine.table import BENCHMARK, Table, distinct_names
from reporter.data.forecast.ordering import Order
from reporter.data.schema.casting import KEYS
from reporter.data.schema.schema import JOINED_ROLES, Role, Schema
from reporter.data.schema.scores import ClassReader, Labelling
from reporter.options import Task
from reporter.record.data_summary import DataSummary, LeftOut


def summarise_data(
    schema: Schema,
    joined: JoinedSources,
    order: Order,
    counts: RowCounts,
    batcher: Batcher,
    labelling: Labelling | None,
) -> DataSummary:
    main, reader = schema.main, batcher.readers[schema.main_model]
    left_out = counts.left_out + Counter[LeftOut]({"other-split": joined.other_split})
    is_naive = batcher.benchmark not in (None, BENCHMARK)
    classes = labelling.classes.names if labelling else None
    return DataSummary(
        task=_reported_task(order, labelling),
        task_detected=schema.task_detected,
        rows=counts.rows,
        rows_left_out=sum(left_out.values()),
        left_out=dict(sorted(left_out.items())),
        unpredicted=describe_unpredicted(order.table, batcher.requirements, counts, classes),
        unmatched_actuals=describe_unmatched(joined.expected, classes),
        columns=_columns_by_option(schema, order.table),
        unused_outputs=[name for name in main.unused_outputs if name not in (main.options.slice or ())],
        deduced=main.deduced,
        layout=main.layout,
        unused_actuals=joined.unused_actuals,
        aligned_by=joined.aligned_by,
        agreeing_columns=list(joined.agreeing_columns),
        labels=labelling.names if labelling else [],
        positive=labelling.positive if labelling else None,
        threshold=reader.threshold if isinstance(reader, ClassReader) else None,
        thresholds=_differing_thresholds(batcher),
        confidence=isinstance(reader, ClassReader) and reader.confidence,
        interval_assumed=main.interval_assumed and schema.task != "classification",
        series=counts.count_series(),
        time_kind=order.time_kind,
        season=order.season,
        season_detected=order.season_detected,
        horizon=order.horizon,
        scale_from=order.scale_from,
        history_start=order.history_start,
        benchmark="naive" if is_naive else "column" if batcher.benchmark else None,
        benchmark_assumes=order.forecasts[0].assumes if is_naive else None,
    )


def _differing_thresholds(batcher: Batcher) -> dict[str, float | None]:
    deciding = (each for each in batcher.readers if isinstance(each, ClassReader) and each.model.decisions)
    thresholds = {each.model.name: each.threshold for each in deciding}
    return thresholds if len(set(thresholds.values())) > 1 else {}


def _reported_task(order: Order, labelling: Labelling | None) -> Task:
    if order.task != "classification":
        return order.task
    assert labelling is not None
    return labelling.task


def _columns_by_option(schema: Schema, table: Table) -> dict[str, list[str]]:
    main, models = schema.main, schema.main.target.models
    optional: tuple[Role, ...] = ("series", "time", "cutoff")
    dropped = {key for key in optional if KEYS[key] not in table.columns}
    holder = (schema.actuals or main).columns_by_role()
    columns: dict[str, list[str]] = {
        "actual": [holder["actual"]],
        "predicted": distinct_names(model.predicted for model in models),
        "score": distinct_names(model.score for model in models),
        "proba": [name for model in models for name in model.proba.values()],
        "quantile": [name for model in models for name in model.quantiles.values()],
        **{role: [name] for role, name in main.columns_by_role().items() if role not in dropped},
        "series": [] if "series" in dropped else list(main.series_columns),
        **{role: [name] for role, name in holder.items() if role in JOINED_ROLES},
        "slice": distinct_names(main.options.slice or ()),
    }
    return {option: names for option, names in columns.items() if names}
