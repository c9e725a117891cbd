"""Read a level on a grid from its picture: its cells, then its walls, then the part that each mark plays."""
