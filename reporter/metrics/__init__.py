"""The numbers: metrics, intervals, slices and comparisons, from summaries that merge. NumPy, and no I/O."""
