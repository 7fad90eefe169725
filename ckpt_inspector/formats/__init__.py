"""A folder for each format, listed in `registry.py`. Formats never import each other."""
