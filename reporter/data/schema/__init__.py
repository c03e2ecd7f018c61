"""Which column is what, and which task the table holds."""
