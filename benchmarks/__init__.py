"""Timings of vrbench beside a plain OpenCV scorer."""
