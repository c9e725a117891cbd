"""Telling a video's level by its first frame."""
