"""What formats lower their graphs into."""
