"""The robust tracker: it registers each frame to the level, finds what moved, and links the sightings."""
