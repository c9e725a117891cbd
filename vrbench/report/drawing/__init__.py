"""A verdict drawn over its video or picture."""
