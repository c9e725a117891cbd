"""A ball on floating cubes that ladders join, seen in perspective."""
