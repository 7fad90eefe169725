"""Where the checkpoint loads, why it does not, and what to click."""
