"""Reads the policy's gates and judges a record by them."""
