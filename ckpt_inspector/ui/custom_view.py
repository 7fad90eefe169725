"""What our anywidget views have in common."""

import uuid
from pathlib import Path
from typing import Any

import anywidget
import traitlets


def script(module: str, *names: str) -> str:
    """These files beside `module`, as one script. The last defines `view`, which has anywidget's hooks."""
    files = [*map(Path(module).with_name, names), Path(__file__).with_name("custom_view.js")]
    return "\n".join(file.read_text(encoding="utf-8") for file in files)


class CustomView(anywidget.AnyWidget):
    """A subclass sets `_esm` to a `script`."""

    own_id = traitlets.Unicode().tag(sync=True)

    def __init__(self, **traits: Any) -> None:
        own_id = uuid.uuid4().hex
        super().__init__(model_id=own_id, own_id=own_id, **traits)
