"""Videos and their levels to scores."""
