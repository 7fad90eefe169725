"""The numbers, plots and words that show one tensor."""
