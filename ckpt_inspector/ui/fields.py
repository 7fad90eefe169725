"""A control for each kind of fix option."""

from collections.abc import Callable, Sequence
from typing import Any

import ipywidgets as w

from ..core.options import Option
from ..views import markup, option_text
from .controls import prose, row, styled

_CHOSEN = ("flag", "choice")  # from a list; the other kinds are typed


class Field:
    """`value` is None where the option is left out. `inputs` gives the names of the graph's inputs."""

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
        if value is not None:
            value = self.option.checked(value)
        shown = value if self.option.kind in _CHOSEN else option_text.written(self.option, value)
        self._given = shown, value
        self.control.value = shown

    @property
    def value(self) -> Any:
        typed = self.control.value
        if self.option.kind in _CHOSEN:
            return typed
        # A name may hold characters that the box can only spell out.
        if typed == self._given[0] and self._given[1] is not None:
            return self._given[1]
        return option_text.parsed(self.option, typed, self._inputs())


def _control(option: Option) -> Any:
    if option.kind in _CHOSEN:
        choices = [("yes", True), ("no", False)] if option.kind == "flag" else [(c, c) for c in option.choices]
        return w.Dropdown(options=[("" if option.required else "default", None), *choices])
    placeholder = option_text.PLACEHOLDERS.get(option.kind, "")
    if option.kind in ("names", "mapping", "shapes"):
        return w.Textarea(placeholder=placeholder, rows=3)
    return w.Text(placeholder=placeholder)
