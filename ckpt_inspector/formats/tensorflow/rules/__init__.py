"""TensorFlow's and TensorLayer's own checks and fixes."""

from ....core.discovery import rules_in

CHECKS, REMEDIES = rules_in(__name__)
