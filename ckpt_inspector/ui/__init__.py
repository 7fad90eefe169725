"""The notebook widget: thin panes that show a `Workspace` and forward clicks to it."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .inspector import Inspector

__all__ = ["Inspector"]


def __getattr__(name: str) -> Any:
    # Late, so that one pane can be imported without all the others.
    if name == "Inspector":
        from .inspector import Inspector

        return Inspector
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
