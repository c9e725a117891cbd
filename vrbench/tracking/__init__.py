"""Frames to positions."""
