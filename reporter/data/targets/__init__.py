"""Reads tables that have several outputs or labels in each row."""
