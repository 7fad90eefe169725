"""A Transformers config against its weights, by the naming conventions that the architectures share."""
