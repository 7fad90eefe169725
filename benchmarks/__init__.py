"""Run with `python -m benchmarks [NAME ...]`. A benchmark is a module here with a `run(scratch)` that yields rows."""
