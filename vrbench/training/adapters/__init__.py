"""A module for each trainer. They run in its environment: Python 3.10, and with a URL only NumPy and its own torch."""
