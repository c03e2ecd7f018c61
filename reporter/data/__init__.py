"""Reads tables, gives their columns roles, validates them, and yields batches."""

from reporter.data.description import describe
from reporter.data.files import TABLE_SUFFIXES
from reporter.data.opening import open_dataset
from reporter.data.roles import inherited
from reporter.data.whole import looks_like_predictions, read_frame

__all__ = ["TABLE_SUFFIXES", "describe", "inherited", "looks_like_predictions", "open_dataset", "read_frame"]
