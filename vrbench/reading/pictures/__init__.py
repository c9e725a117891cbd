"""Reading a level from its picture alone."""
