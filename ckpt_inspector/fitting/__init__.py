"""Plans how a checkpoint becomes what a model takes. `planning.py` makes the plan, and `steps.py` its recipe."""
