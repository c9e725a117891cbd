"""Pathfinder: travel along curved roads from the start to the goal."""
