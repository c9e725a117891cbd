"""The decoders that can use a GPU, and the checks that they must pass."""
