"""Records to statistics, tables and pictures."""
