"""A checkpoint with the fixes applied so far."""
