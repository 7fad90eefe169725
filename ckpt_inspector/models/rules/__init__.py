"""Checks and fixes of a model's folder."""

from ...core.discovery import rules_in

CHECKS, REMEDIES = rules_in(__name__)
