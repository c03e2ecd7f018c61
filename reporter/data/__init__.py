"""Reads tables, gives their columns roles, validates them, and yields batches."""

from reporter.data.build.open import open_dataset
from reporter.data.build.probe import looks_like_predictions, read_frame
from reporter.data.io.files import TABLE_SUFFIXES
from reporter.data.schema.choices import inherited

__all__ = ["TABLE_SUFFIXES", "inherited", "looks_like_predictions", "open_dataset", "read_frame"]
