"""Measures several outputs or labels at once: sums for each block and target, and averages that follow from them."""
