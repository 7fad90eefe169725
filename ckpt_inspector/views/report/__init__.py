"""A checkpoint as one HTML page that runs no script and loads nothing."""

from .page import Page

__all__ = ["Page"]
