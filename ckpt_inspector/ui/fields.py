"""A control for each kind of fix option."""

from collections.abc import Callable, Sequence
from typing import Any

import ipywidgets as w

from ..core.errors import OptionError
from ..core.options import Option
from ..core.shapes import parse_shape
from ..core.tensor import PartialShape
from ..core.text import printable
from ..views import markup
from ..views.dimensions import editable
from .controls import prose, row, styled

_ARROW = "->"
_PLACEHOLDERS = {
    "names": "One name a line, or select rows of the table",
    "mapping": f"old name {_ARROW} new name, one pair a line",
    "regex": "A regular expression",
    "checkpoint": "Path of a checkpoint",
    "shapes": "name: 1, 3, 224, 224, one input a line",
    "number": "A number",
}


class Field:
    """`value` is None where the option is left out. `inputs` names the graph's: a lone one need not be named."""

    def __init__(self, option: Option, inputs: Callable[[], Sequence[str]]) -> None:
        self.option = option
        self._inputs = inputs
        self.control = styled(_control(option), "control")
        self._given: tuple[object, object] = (None, None)
        label = markup.text(option.name) + (' <span title="required">*</span>' if option.required else "")
        parts = styled(prose(label), "label"), self.control, styled(prose(markup.muted(option.help)), "grow")
        self.widget = styled(row(*parts), "field")
        self.fill(option.default)

    def fill(self, value: Any) -> None:
        kind = self.option.kind
        if value is not None:
            value = self.option.checked(value)
        if kind in ("flag", "choice"):
            shown = value
        elif kind == "names":
            shown = "\n".join(map(printable, value or ()))
        elif kind == "mapping":
            shown = "\n".join(printable(f"{old} {_ARROW} {new}") for old, new in (value or {}).items())
        elif kind == "shapes":
            shown = "\n".join(printable(f"{name}: {editable(shape)}") for name, shape in (value or {}).items())
        elif kind == "number":
            shown = "" if value is None else str(value).removesuffix(".0")
        else:
            shown = printable(value or "")
        self._given = shown, value
        self.control.value = shown

    @property
    def value(self) -> Any:
        kind, typed = self.option.kind, self.control.value
        if kind in ("flag", "choice"):
            return typed
        # A name may hold characters that the box can only spell out.
        if typed == self._given[0] and self._given[1] is not None:
            return self._given[1]
        lines = [line.strip() for line in typed.splitlines() if line.strip()]
        if kind == "names":
            return lines or None
        if kind == "mapping":
            return dict(map(self._pair, lines)) or None
        if kind == "shapes":
            return dict(map(self._shape, lines)) or None
        if kind == "number":
            return self._number(typed) if lines else None
        return typed or None

    def _shape(self, line: str) -> tuple[str, PartialShape]:
        name, colon, sizes = line.rpartition(":")
        if not colon and len(self._inputs()) != 1:
            raise OptionError(f"each line of {self.option.name!r} must be 'name: shape'; one is {line!r}.")
        return name.strip() if colon else self._inputs()[0], parse_shape(sizes.strip())

    def _number(self, typed: str) -> float:
        try:
            return float(typed)
        except ValueError:
            raise OptionError(f"the option {self.option.name!r} must be a number; it was {typed!r}.") from None

    def _pair(self, line: str) -> tuple[str, str]:
        old, arrow, new = line.partition(_ARROW)
        if not arrow:
            raise OptionError(f"each line of {self.option.name!r} must be 'old {_ARROW} new'; one is {line!r}.")
        return old.strip(), new.strip()


def _control(option: Option) -> Any:
    if option.kind in ("flag", "choice"):
        choices = [("yes", True), ("no", False)] if option.kind == "flag" else [(c, c) for c in option.choices]
        return w.Dropdown(options=[("" if option.required else "default", None), *choices])
    placeholder = _PLACEHOLDERS.get(option.kind, "")
    if option.kind in ("names", "mapping", "shapes"):
        return w.Textarea(placeholder=placeholder, rows=3)
    return w.Text(placeholder=placeholder)
