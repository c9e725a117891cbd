"""Measuring where the time and the memory of scoring go."""
