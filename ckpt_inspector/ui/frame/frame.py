"""An invisible custom view that gives the Inspector what stock widgets cannot: size, splitters, keys and names."""

from pathlib import Path

import anywidget

_SCRIPTS = ("frame.js",)


class Frame(anywidget.AnyWidget):
    _esm = "\n".join(Path(__file__).with_name(name).read_text(encoding="utf-8") for name in _SCRIPTS)
