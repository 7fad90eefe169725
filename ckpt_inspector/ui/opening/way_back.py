"""Buttons that take up an earlier checkpoint again, with its fixes."""

from collections import Counter
from functools import partial
from pathlib import PurePath
from typing import Any

from ...core.text import printable
from ...workspace.session import Session
from ..controls import styled
from ..pane import Pane


def back_buttons(pane: Pane) -> tuple[list[Any], list[Any]]:
    """The one for the header, if anything is to be missed, and the others."""
    workspace = pane.workspace
    labels, first = Counter(session.label for session in workspace.earlier), workspace.way_back

    def button(session: Session) -> Any:
        assert session.checkpoint
        path = session.checkpoint.path
        folder = f"{PurePath(path).parent.name}/" if labels[session.label] > 1 else ""
        tooltip = printable(f"{path}, with its fixes, target and input shapes")
        go = partial(workspace.go_back, session)
        return styled(pane.button(f"Back to {folder}{session.label}", go, icon="reply", tooltip=tooltip), "back")

    return [button(first)] if first else [], [button(each) for each in workspace.earlier if each is not first]
