"""An invisible custom view that marks the Inspector as dead when its kernel goes."""

from pathlib import Path

import anywidget


class KernelWatch(anywidget.AnyWidget):
    _esm = Path(__file__).with_name("kernel_watch.js").read_text(encoding="utf-8")
