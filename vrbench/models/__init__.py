"""Whatever answers a puzzle."""
