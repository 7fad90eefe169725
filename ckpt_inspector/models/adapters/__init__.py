"""PEFT adapters: what their names and config mean, how they fit a base model, and merging them into it."""
