"""Many checkpoints at once: find them, give a row for each, and mend them all."""
