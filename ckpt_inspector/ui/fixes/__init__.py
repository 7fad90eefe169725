"""The Fixes tab."""
