"""What a Scorer's workers do with a video: prepare its level, track it, and conclude."""
