"""The .states file: a pickle of each parameter's optimizer state, and perhaps of the optimizer."""
