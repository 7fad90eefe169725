"""The notebook widget: thin panes that show a `Workspace` and forward clicks to it."""

from .inspector import Inspector

__all__ = ["Inspector"]
