"""A table and figures for a paper."""
