"""The games: rules, generators and solvers."""
