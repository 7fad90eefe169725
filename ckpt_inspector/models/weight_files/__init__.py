"""The files that hold a model's weights: which of them a library reads, and what they need not hold."""
