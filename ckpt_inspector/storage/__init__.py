"""Checkpoints behind URLs. fsspec and its backends are imported only when a URL is first used."""
