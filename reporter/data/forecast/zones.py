"""Keeps times with a zone from being matched with times that have none."""

import polars as pl

from reporter.data.parse.values import Place, is_text
from reporter.data.schema.schema import Role, TableSchema
from reporter.errors import InputError

_ZONE = r":\d\d(?:\.\d+)? ?(?:Z|UTC|[-+]\d\d(?::?\d\d)?)\s*$"


def refuse_mixed_zones(one: TableSchema, other: TableSchema, other_role: Role = "time") -> None:
    """A time without a zone may be on any clock, so taking it as UTC would pair rows that are hours apart."""
    sides = [(one, one.keys.get("time")), (other, other.keys.get(other_role))]
    places = {_has_zone(table.sample[name]): Place(table.name, name) for table, name in sides if name}
    if True in places and False in places:
        raise InputError(
            f"Column {places[True]} has times with a zone, and {places[False]} has times without one, so they "
            "cannot be matched. Give both a zone, or write both in the same local time without one."
        )


def _has_zone(times: pl.Series) -> bool | None:
    """None for numbers, which count steps or the time since 1970."""
    if is_text(times):
        text = times.drop_nulls().cast(pl.String)
        return None if text.str.contains(r"^\d{9,}(\.\d+)?$").all() else bool(text.str.contains(_ZONE).any())
    return None if times.dtype.is_numeric() else getattr(times.dtype, "time_zone", None) is not None
