"""Applies the rules to the numbers, and puts the outcome into words."""

from reporter.narrative.rulebook import Rulebook, load_rulebook

__all__ = ["Rulebook", "load_rulebook"]
