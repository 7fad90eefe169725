"""Diffusers: a model's config against its weights, and a pipeline's components against each other."""
