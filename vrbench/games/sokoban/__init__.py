"""Sokoban: its rules, its solver, and how it is put as a question."""
