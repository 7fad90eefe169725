"""Opening a checkpoint: by path, from a picker or by upload, and going back to an earlier one."""
