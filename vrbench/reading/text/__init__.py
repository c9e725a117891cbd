"""Reading levels from text maps."""
