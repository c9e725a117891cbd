"""One short file per job: wiring only."""
