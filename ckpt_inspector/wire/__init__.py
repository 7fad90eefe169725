"""Containers and encodings that several formats use."""
