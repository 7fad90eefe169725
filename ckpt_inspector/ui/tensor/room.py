"""An invisible custom view that tells the kernel how much room a plot has, so that it is drawn at that size."""

from pathlib import Path

import anywidget
import traitlets


class Room(anywidget.AnyWidget):
    _esm = Path(__file__).with_name("room.js").read_text(encoding="utf-8")

    size: "traitlets.List[int]" = traitlets.List().tag(sync=True)  # of the side that holds the pane, in pixels

    def __init__(self) -> None:
        super().__init__()
        self.add_class("ckpt-room")
