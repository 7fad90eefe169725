"""The values of a running model in graph order: their words, their plot and their table."""
