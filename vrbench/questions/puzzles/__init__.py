"""The puzzles as questions: a model sees a level and replies with a whole plan."""
