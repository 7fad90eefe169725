"""The structure that the names of tensors imply: its tree, what is unfolded of it, and its picture."""
