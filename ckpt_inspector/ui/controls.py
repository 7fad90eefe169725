"""Stock controls with our classes, and closing them without leaks."""

from collections.abc import Callable, Iterable
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Any

import ipywidgets as w

from ..core.text import printable


def named(control: Any, name: str) -> Any:
    """Say what a control with no visible label is for. A screen reader is told the same, by `frame/names.js`."""
    control.tooltip = printable(name)
    return control


def styled(widget: Any, *classes: str) -> Any:
    widget._dom_classes = tuple(dict.fromkeys([*widget._dom_classes, *class_names(*classes)]))
    return widget


def class_names(*classes: str) -> tuple[str, ...]:
    """For `_dom_classes`. Each later change is a message to the browser, and a first drawing waits for them all."""
    return tuple(f"ckpt-{name}" for name in dict.fromkeys(classes))


def row(*children: Any) -> Any:
    """Side by side, wrapping in a narrow pane."""
    return w.HBox(children, _dom_classes=class_names("row"))


def column(*children: Any) -> Any:
    return w.VBox(children, _dom_classes=class_names("column"))


def prose(markup: str = "") -> Any:
    return w.HTML(markup, _dom_classes=class_names("prose"))


def text_box(placeholder: str) -> Any:
    """A line of text that takes the spare width of its row."""
    return styled(w.Text(placeholder=placeholder), "grow")


def on_enter(box: Any, action: Callable[[], object]) -> Any:
    box.on_msg(lambda _widget, message, _buffers: message.get("event") == "submit" and action())
    return box


def stylesheet(*sheets: Traversable) -> Any:
    rules = "".join(sheet.read_text(encoding="utf-8") for sheet in sheets)
    return w.HTML(f"<style>{rules}</style>", layout={"display": "none"})


def short_path(path: str | Path) -> str:
    """For a text box: relative to the working folder, if it is inside it."""
    return printable(str(Path(path).relative_to(Path.cwd()) if Path(path).is_relative_to(Path.cwd()) else path))


def checkbox(label: str, value: bool = False) -> Any:
    """It takes no tooltip, since a stock checkbox with a label shows none."""
    return w.Checkbox(value, description=printable(label), indent=False)


def set_visible(widget: Any, visible: object) -> None:
    widget.layout.display = None if visible else "none"


def set_class(widget: Any, name: str, is_on: object) -> None:
    (widget.add_class if is_on else widget.remove_class)(f"ckpt-{name}")


def set_html(widget: Any, html: str) -> None:
    """With nothing to show, the widget takes no room."""
    widget.value = html
    set_visible(widget, html)


def set_children(box: Any, children: Iterable[Any]) -> None:
    """Replace a box's children. The old ones are closed, since the kernel holds on to every open widget."""
    old, box.children = box.children, tuple(children)
    for child in old:
        if child not in box.children:
            close_tree(child)


def close_tree(widget: Any) -> None:
    if widget.comm is not None:
        widget.close()
        close_parts(widget)


def close_parts(widget: Any) -> None:
    for part in (*getattr(widget, "children", ()), getattr(widget, "layout", None), getattr(widget, "style", None)):
        if part is not None:
            close_tree(part)
