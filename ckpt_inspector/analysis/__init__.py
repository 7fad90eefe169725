"""Format-independent computation over tensors, names and graphs."""
