"""Decoding and encoding."""
