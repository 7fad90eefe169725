"""One module for each family of operators. Its `cases(rng: Random)` yields `Case`s, drawing only on `rng`."""
