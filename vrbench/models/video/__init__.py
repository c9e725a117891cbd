"""Running video models on the levels of a dataset."""
