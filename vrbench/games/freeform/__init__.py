"""Mazes with no grid, which are read from pictures."""
