"""From opened tables to their Schema. The rest of the program enters inference only here."""

from collections import Counter
from collections.abc import Sequence

import msgspec

from reporter.data import column_names as names
from reporter.data import limits
from reporter.data.io.files import OpenedTable
from reporter.data.parse.labels import Classes
from reporter.data.parse.numbers import numeric_share
from reporter.data.parse.values import is_text
from reporter.data.schema.assignment import ColumnsNotFoundError, Wanted, assign_columns, no_predictions_error
from reporter.data.schema.choices import drop_absent_columns, drop_stale_options
from reporter.data.schema.classes import infer_classes
from reporter.data.schema.companions import assign_companion_columns, choose_join_keys, joined_choices
from reporter.data.schema.draft import Draft, ModelDraft, start_draft
from reporter.data.schema.keys import detect_keys
from reporter.data.schema.schema import Model, Schema, TableSchema
from reporter.data.schema.series import refuse_repeated_times, refuse_unnamed_series
from reporter.data.schema.task import decide_task
from reporter.errors import ChoiceError, InputError
from reporter.options import Options
from reporter.source import Source


def infer_schema(
    sources: Sequence[tuple[Source, OpenedTable]],
    options: Options,
    actuals: tuple[Source, OpenedTable] | None = None,
    *,
    comparing: bool = False,
    one_model: bool = False,
) -> Schema:
    """The schema of these sources. The main one is the first in a comparison, and otherwise the last.

    A lone source may hold several models, unless `one_model` is needed.
    """
    main_at = 0 if comparing else len(sources) - 1
    joined = joined_choices(options, sources[main_at][1], actuals[1]) if actuals else {}
    drafts = []
    for at, (source, opened) in enumerate(sources):
        own = options if at == main_at else drop_absent_columns(options, opened.sample.columns)
        wanted: Wanted = "likeliest" if len(sources) == 1 and not one_model else "one"
        if comparing and (len(sources) == 1 or own.predicted or own.score):
            wanted = "all"
        stored = drop_stale_options(own, source.stored)
        own = msgspec.structs.replace(own.over(stored), **dict.fromkeys(joined, ""))
        drafts.append(assign_columns(opened, own, wanted, own_actuals=actuals is None))
        drafts[-1].stored = stored
    main = drafts[main_at]
    truth = actuals and assign_companion_columns(actuals[1], main.freeze(), actuals[0].stored, "actuals", joined)
    join_keys = choose_join_keys(main, truth) if truth else ()

    task, classes = decide_task(main, truth or main), Classes()
    if task == "classification":
        holders = [truth] if truth else [main, *(draft for draft in drafts if draft is not main)]
        classes = infer_classes(drafts, holders, main.options)
    else:
        _check_quantities(drafts)
        _refuse_stacked_outputs(main)
    if task == "forecast":
        refuse_unnamed_series(main)
        refuse_repeated_times(main)

    tables = tuple(draft.freeze(at) for at, draft in enumerate(drafts))
    models = name_models([source.origin.name for source, _ in sources], tables)
    limits.check_limit(len(models), limits.MODELS, "models", "Compare fewer at a time.")
    if comparing and len(models) < 2:
        raise InputError("A comparison needs two models. Give several sources, or repeat --predicted or --score.")
    return Schema(task, classes, tables, tables[main_at], models, truth.freeze() if truth else None, join_keys)


def infer_history_schema(opened: OpenedTable, stored: Options, main: TableSchema) -> TableSchema:
    """The columns of the earlier actuals that go with the main source."""
    return assign_companion_columns(opened, main, stored, "history").freeze()


def infer_keys(opened: OpenedTable, options: Options, actual: str, predicted: str, aside: Sequence[str]) -> TableSchema:
    """The schema of a table whose actuals and predictions are known, and made of the columns `aside`."""
    draft = start_draft(opened, options)
    draft.columns["actual"], draft.models = actual, [ModelDraft(predicted)]
    draft.aside.update(aside)
    detect_keys(draft)
    draft.refuse_twins()
    return draft.freeze()


def has_predictions(opened: OpenedTable, options: Options) -> bool:
    """Whether the table has at least one reading as predictions, with the columns that the options choose."""
    own = drop_absent_columns(options, opened.sample.columns)
    needed = ("predicted", "score", "proba", *(() if options.actuals else ("actual",)))
    if any(getattr(options, role) and not getattr(own, role) for role in needed):
        return False
    try:
        assign_columns(opened, own, "all", own_actuals=not options.actuals)
    except InputError as error:
        return not isinstance(error, ColumnsNotFoundError)
    return True


def _check_quantities(drafts: Sequence[Draft]) -> None:
    for draft in drafts:
        for model in draft.models:
            if model.score or model.proba:
                raise InputError("--score and --proba are for classes. Name a predicted quantity with --predicted.")
            if model.predicted is None:
                raise no_predictions_error(draft)


def _refuse_stacked_outputs(draft: Draft) -> None:
    """Pooled, outputs on different scales would seem to be predicted well."""
    for name in draft.named_like(names.OUTPUT) if draft.options.slice is None else ():
        values = draft.sample[name]
        if is_text(values) and numeric_share(values) <= 0.5 and 1 < values.n_unique() <= len(values) / 3:
            raise ChoiceError(
                f"'{name}' seems to name several outputs in {draft.name}, and a report is about one.",
                [{"slice": name}],
                "That pools them, with a row of metrics for each. For a full report on one, give only its rows.",
            )


def name_models(source_names: Sequence[str], tables: Sequence[TableSchema]) -> tuple[Model, ...]:
    """Every table's models, each under a name of its own."""
    models, seen = [], Counter[str]()
    for source_name, table in zip(source_names, tables, strict=True):
        for parts in table.target.models:
            name, column = source_name, parts.predicted or parts.score
            if len(table.target.models) > 1:
                name = str(column) if len(tables) == 1 else f"{name}: {column}"
            base = name
            while name in seen:
                seen[base] += 1
                name = f"{base} ({seen[base]})"
            seen[name] = 1
            models.append(Model(name, table, parts))
    return tuple(models)
