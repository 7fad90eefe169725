"""The Compare tab: the open checkpoint against another, and against the rest of its training run."""
