"""The selected tensor: its description, statistics and plots."""
