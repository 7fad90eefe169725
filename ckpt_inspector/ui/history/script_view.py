"""A script with the buttons that only the browser can serve: the clipboard and the notebook's cells are there."""

from pathlib import Path

import anywidget
import traitlets


class ScriptView(anywidget.AnyWidget):
    _esm = Path(__file__).with_name("script_view.js").read_text(encoding="utf-8")
    value = traitlets.Unicode().tag(sync=True)
