"""An invisible custom view that tells the kernel how much room a plot has, and keeps a found NaN in sight."""

import traitlets

from ..custom_view import CustomView, script


class Room(CustomView):
    _esm = script(__file__, "room.js")

    size: "traitlets.List[int]" = traitlets.List().tag(sync=True)  # of the side that holds the pane, in pixels

    def __init__(self) -> None:
        super().__init__()
        self.add_class("ckpt-room")
