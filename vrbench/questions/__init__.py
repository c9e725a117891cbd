"""Question benchmarks: each builds requests and marks answers, and one runner asks them."""
