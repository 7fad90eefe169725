"""Stock buttons around the drawing. They also serve the static picture, which takes no clicks."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import ipywidgets

from ...core.text import printable
from ...views.graph.diagram import Scope
from ...views.graph.labels import scope_name, shortened
from ...views.graph.level import Level
from ...workspace.worker import ONE_AT_A_TIME
from ..controls import set_visible, styled

MAX_SUBGRAPHS = 40
MAX_CRUMB_COLUMNS = 28


class GraphCommand(NamedTuple):
    label: str
    tooltip: str
    run: Callable[[], object]
    is_on: bool = False


class ButtonBar:
    """A row of buttons that are reused, since a click should not wait for new widgets to be made."""

    def __init__(self, name: str) -> None:
        self.widget = styled(ipywidgets.HBox(), "graph-bar", f"graph-{name}")
        self._commands: Sequence[GraphCommand] = ()
        self.show(())

    def show(self, commands: Sequence[GraphCommand]) -> None:
        self._commands = commands
        self.widget.children += tuple(map(self._button, range(len(self.widget.children), len(commands))))
        for index, button in enumerate(self.widget.children):
            label, tooltip, _, is_on = commands[index] if index < len(commands) else GraphCommand("", "", list)
            with button.hold_sync():
                button.description, button.tooltip = label, printable(tooltip)
                button.button_style = "primary" if is_on else ""
            set_visible(button, label)
        set_visible(self.widget, commands)

    def _button(self, index: int) -> Any:
        button = ipywidgets.Button()
        button.on_click(lambda _: self._run(index))
        return button

    def _run(self, index: int) -> None:
        with ONE_AT_A_TIME:
            if index < len(self._commands):  # the button may have gone while a busy kernel held the click
                self._commands[index].run()


def scope_command(verb: str, scope: Scope, run: Callable[[Scope], object]) -> list[GraphCommand]:
    return [GraphCommand(verb, f"{verb} {scope_name(scope)}", lambda: run(scope))] if scope else []


def open_command(name: str, run: Callable[[str], object]) -> GraphCommand:
    return GraphCommand(f"Open {shortened(name, 24)}", f"Open the subgraph {name}", lambda: run(name))


def crumb(level: Level, is_last: bool, go_to: Callable[[Level], object]) -> GraphCommand:
    name = f"{level.outer.graph.nodes[level.caller].name}: {level.name}" if level.outer else "Model"
    label = name if len(name) <= MAX_CRUMB_COLUMNS or len(level.name) < 12 else level.name  # "body" says too little
    tooltip = name if is_last else f"Back to {name}"
    return GraphCommand(shortened(label, MAX_CRUMB_COLUMNS), tooltip, lambda: go_to(level), is_last)
