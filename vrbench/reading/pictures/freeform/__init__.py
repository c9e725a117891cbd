"""Read a maze with no grid from its picture."""
