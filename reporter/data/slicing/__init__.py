"""Bins, candidate columns for the search for weak groups, and columns that leak the outcome."""
