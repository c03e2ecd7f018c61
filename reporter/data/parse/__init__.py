"""Turns cells into numbers, dates and labels."""
