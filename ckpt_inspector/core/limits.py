"""Bounds, well above real use, on what a file may make us allocate."""

MAX_RANK = 32
MAX_DOCUMENT_BYTES = 1 << 30  # a graph or index that has to be parsed in one piece
MAX_NESTING = 64  # graphs inside graphs
MAX_DECOMPRESSION_RATIO = 1100  # one deflate stream cannot exceed 1,032
MAX_PICKLE_OPERATIONS = 10_000_000  # an array takes about 25
MAX_PICKLE_NESTING = 200  # a layer inside a layer takes three
MAX_STACKED_ARRAYS = 100_000  # rows of one array that are listed as tensors
MAX_PATHS = 5_000_000  # through the containers of a pickle, which may be shared
