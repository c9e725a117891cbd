"""A level and its files."""
