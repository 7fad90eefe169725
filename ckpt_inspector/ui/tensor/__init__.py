"""The selected tensor: its description, statistics and plots."""

from .pane import TensorPane

__all__ = ["TensorPane"]
