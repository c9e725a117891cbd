"""What is done with a dataset by its games: choose its levels, word their prompts, and export both."""
