"""Findings, the causes of pasted errors, and verdicts."""
