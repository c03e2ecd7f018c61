"""From the sources to one typed table: casts, joins and the split into training and test rows."""

from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from reporter.data.build.joins import align_models, join_actuals
from reporter.data.engine.table import CUTOFF, FOLD, ID, MATCHED, PART, ROW, Table, distinct_names
from reporter.data.forecast.zones import refuse_mixed_zones
from reporter.data.io.files import OpenedTable, open_table
from reporter.data.parse.splits import TEST, TRAINING, with_joined_split
from reporter.data.schema.casting import TypedTable, cast_table
from reporter.data.schema.schema import Role, Schema, TableSchema
from reporter.options import Options
from reporter.source import Source


class JoinedSources(Struct, frozen=True):
    # The rows to evaluate, with every model's columns.
    table: Table
    has_dates: bool
    # The main source's training rows.
    training: Table | None = None
    # Its rows of every part, where some are not test rows.
    unsplit: Table | None = None
    unused_actuals: int = 0
    # The table of actuals, with MATCHED null where no prediction has the id; only where it seems to be the test set.
    expected: Table | None = None
    other_split: int = 0
    aligned_by: Literal["key", "position"] | None = None
    agreeing_columns: tuple[str, ...] = ()
    # The most rows that any of several sources has.
    longest: int = 0


def open_source(source: Source, options: Options, several: bool = False) -> OpenedTable:
    """The source's table. In messages, one of several tables goes by its model's name too."""
    name = source.file or "the table"
    if several and source.file != source.origin.name:
        name = f"{name} of {source.origin.name}"
    return open_table(source.table, options, name)


def join_sources(schema: Schema) -> JoinedSources:
    """The main source's typed rows, with the actuals and the other sources' models beside them."""
    keys: tuple[Role, ...] = ("series", "time", "cutoff", "split")
    if schema.actuals or len(schema.sources) > 1:
        keys += ("id", "fold")
    typed = {source: cast_table(source, schema.task, keys, is_main=source is schema.main) for source in schema.sources}
    main = typed.pop(schema.main)
    refuse_mixed_zones(schema.main, schema.main, "cutoff")
    joined = JoinedSources(main.table.cache(main.made), main.has_dates)
    if schema.actuals:
        if "time" in schema.join_keys:
            refuse_mixed_zones(schema.main, schema.actuals)
        actuals = cast_table(schema.actuals, schema.task, schema.join_keys, is_main=True)
        table, unused = join_actuals(joined.table, actuals.table, schema.join_keys)
        # More unused than used actuals, or a split, mark a table of all cases. With folds, ids repeat.
        by_id = tuple(schema.join_keys) == ("id",) and not {CUTOFF, FOLD} & set(table.columns)
        if by_id and 0 < 2 * unused < actuals.table.height and "split" not in schema.actuals.keys:
            joined = replace(joined, expected=actuals.table.join(joined.table, [ID], {ROW: MATCHED}, "left"))
        joined = replace(joined, table=table, unused_actuals=unused)
        if split := schema.actuals.keys.get("split"):
            # The other sources have rows of every part too.
            joined = _join_other_models(joined, schema, typed)
            return _split_rows(replace(joined, table=with_joined_split(joined.table, split)))
    return _join_other_models(_split_rows(joined), schema, typed)


def _split_rows(joined: JoinedSources) -> JoinedSources:
    if PART not in joined.table.columns:
        return joined
    training, test = joined.table.where(PART, TRAINING), joined.table.where(PART, TEST)
    other_split = joined.table.height - training.height - test.height
    unsplit = joined.table if test.height < joined.table.height else None
    return replace(
        joined, table=test, training=training if training.height else None, unsplit=unsplit, other_split=other_split
    )


def _join_other_models(joined: JoinedSources, schema: Schema, others: dict[TableSchema, TypedTable]) -> JoinedSources:
    for source, typed in others.items():
        refuse_mixed_zones(schema.main, source)
        other = typed.table.cache(typed.made)
        other = other.where(PART, TEST) if PART in other.columns else other
        columns = distinct_names(
            name for model in schema.models if model.source is source for name in model.typed_columns()
        )
        table, agreeing = align_models(joined.table, other, columns, schema, source)
        joined = replace(joined, longest=max(joined.longest, table.height, other.height))
        if agreeing is None:
            joined = replace(joined, table=table, aligned_by=joined.aligned_by or "key")
        else:
            earlier = joined.agreeing_columns if joined.aligned_by == "position" else agreeing
            in_all = tuple(name for name in agreeing if name in earlier)
            joined = replace(joined, table=table, aligned_by="position", agreeing_columns=in_all)
    return joined
