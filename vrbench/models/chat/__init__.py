"""Calling chat models through OpenAI-compatible endpoints."""
