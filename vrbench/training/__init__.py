"""What a trainer needs beside the reward: fresh problems, a reward server, and adapters."""
