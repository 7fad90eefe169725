"""What a Saver writes: tensor bundles, the V1 files before them, and the state file that names them."""
