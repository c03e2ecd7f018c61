"""Reads tables, infers their schema, validates their rows, and yields batches."""
