"""What is left of an Inspector without its kernel: a copy in the saved notebook, and a notice that it has stopped."""
