"""HTML from the kernel whose lines answer the pointer and the keyboard: the kernel's half of lines.js."""

from collections.abc import Callable
from typing import Any

import traitlets

from ..workspace.worker import ONE_AT_A_TIME
from .custom_view import CustomView, script


class Lines(CustomView):
    """Calls `on_action` with an action and the `data-line` of the element that it was done to.

    The actions are "select", "enter", "toggle" and "escape", or the `data-action` of what was clicked.
    """

    _esm = script(__file__, "lines.js")

    content = traitlets.Dict({"html": "", "subject": 0}).tag(sync=True)

    def __init__(self, on_action: Callable[[str, str], object]) -> None:
        super().__init__()
        self.add_class("ckpt-live-lines")
        self._on_action = on_action
        self.on_msg(self._receive)

    def show(self, html: str, subject: int) -> None:
        """With the same `subject` as before, the lines mean the same, and the view keeps its place."""
        self.content = {"html": html, "subject": subject}

    def _receive(self, _widget: object, message: dict[str, Any], _buffers: object) -> None:
        with ONE_AT_A_TIME:
            if message["subject"] == self.content["subject"]:  # else it was sent while the kernel was busy
                self._on_action(message["action"], message["line"])
