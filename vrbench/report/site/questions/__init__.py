"""The data of the pages on question benchmarks."""
