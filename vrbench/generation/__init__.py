"""Seeded, distinct levels: in memory, or as a dataset that can be resumed and extended."""
