"""Checks and fixes that hold for every format."""

from ..core.discovery import rules_in

CHECKS, REMEDIES = rules_in(__name__)
