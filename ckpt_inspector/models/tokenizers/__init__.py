"""A folder's tokenizers: which ids they can give, and to which model."""
