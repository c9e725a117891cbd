"""What an engine runs over the frames: the trackers, and mask fidelity."""
