"""Merging summaries, blocks, distributions and interval formulas."""
