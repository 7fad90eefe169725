"""The Full screen button. Its script gives the Inspector what stock widgets lack: size, splitters, keys and names."""

from pathlib import Path

import anywidget

_SCRIPTS = ("keys.js", "names.js", "splitters.js", "frame.js")


class Frame(anywidget.AnyWidget):
    _esm = "\n".join(Path(__file__).with_name(name).read_text(encoding="utf-8") for name in _SCRIPTS)
