"""Where files lie: a `Place` is on a disk or behind a URL. fsspec is imported only when a URL is first used."""
