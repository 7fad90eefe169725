"""The checks and fixes of GGUF models."""
