"""The metrics' declarations, their per-row terms, and the task families."""
