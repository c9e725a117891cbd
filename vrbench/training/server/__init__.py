"""The reward over HTTP, for trainers in other processes. `vrbench.client` is its client."""
