"""Two models run on the same data: where their values part, and why."""
