"""Rewrites a model for an older IR version and older opsets, with the same results."""
