"""Joins and validates the sources, and hands out batches."""
