"""Forecasts that were compared on a part of their windows."""

from reporter.record.measure import Part


class Overlap(Part, kw_only=True):
    # Those that every model predicts, and the most that any one does.
    rows: int
    longest: int
