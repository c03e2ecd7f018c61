"""Passes over the data, and the values and intervals that follow from their sums."""
