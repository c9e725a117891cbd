"""The report: a static site that opens from disk."""
