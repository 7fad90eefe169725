"""A control for each kind of fix option."""

from collections.abc import Callable, Sequence
from typing import Any

import ipywidgets as w

from ...core.options import Option
from ...core.text import counted
from ...views import markup, option_text
from ..controls import checkbox, named, prose, row, styled
from ..opening.browser import Browser

MOST_NAMES_SHOWN = 500  # a text box with many more makes the browser crawl
_CHOSEN = ("flag", "choice")  # ticked, or from a list; the other kinds are typed


class Field:
    """`value` is None where the option is left out. `inputs` gives the names of the graph's inputs.

    `make_browser` is called for an option that is a checkpoint, with what takes the chosen path.
    """

    def __init__(
        self,
        option: Option,
        inputs: Callable[[], Sequence[str]],
        make_browser: Callable[[Callable[[str], object]], Browser],
    ) -> None:
        self.option = option
        self._inputs = inputs
        self.control = styled(named(_control(option), option.label), "control")
        self._given: tuple[object, object] = (None, None)
        label = markup.text(option.label) + (' <span title="required">*</span>' if option.required else "")
        parts = [styled(prose(label), "label"), self.control, styled(prose(markup.muted(option.help)), "help")]
        if option.names_checkpoints:
            browser = make_browser(self._take_path)
            parts[1] = styled(row(styled(self.control, "grow"), browser.toggle), "path-line")
            parts.append(browser)
        self.widget = styled(w.Box(parts), "field")
        self.fill(option.default)

    def fill(self, value: Any) -> None:
        if value is not None:
            value = self.option.checked(value)
        self.control.disabled = self.option.kind == "names" and len(value or ()) > MOST_NAMES_SHOWN
        if self.control.disabled:
            shown = f"{counted(len(value), 'name')}, too many to list"
        elif self.option.kind in _CHOSEN:
            shown = "" if value is None else value
        else:
            shown = option_text.written(self.option, value)
        self._given = shown, value
        self.control.value = shown

    def _take_path(self, path: str) -> None:
        earlier = self.control.value.splitlines() if self.option.kind == "checkpoints" else []
        self.control.value = "\n".join([*earlier, path])
        self.control.focus()

    @property
    def is_empty(self) -> bool:
        return isinstance(self.control.value, str) and not self.control.value

    @property
    def value(self) -> Any:
        typed = self.control.value
        if self.option.kind in _CHOSEN:
            return None if self.is_empty else typed
        # A name may hold characters that the box can only spell out.
        if typed == self._given[0] and self._given[1] is not None:
            return self._given[1]
        return option_text.parsed(self.option, typed, self._inputs())


def _control(option: Option) -> Any:
    if option.kind == "flag" and option.default is not None:
        return checkbox("")
    if option.kind in _CHOSEN:
        choices = [("yes", True), ("no", False)] if option.kind == "flag" else [(c, c) for c in option.choices]
        # A dropdown is blank where its value is None.
        unset = [("choose…" if option.required else "left out", "")] if option.default is None else []
        return w.Dropdown(options=[*unset, *choices])
    placeholder = option_text.PLACEHOLDERS.get(option.kind, "")
    if option.kind in ("names", "mapping", "shapes", "named shapes", "checkpoints"):
        return w.Textarea(placeholder=placeholder, rows=3)
    return w.Text(placeholder=placeholder)
