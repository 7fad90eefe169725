"""What the colours and marks of a drawing mean. It lists only those that the drawing has."""

from ...core.findings import SEVERITIES
from .marks import Marks
from .scene import Scene
from .tints import TINTS

_KINDS = {
    "input": "input, output",
    "layer": "layer",
    "norm": "normalisation",
    "activation": "activation",
    "pool": "pooling, resizing",
    "math": "arithmetic",
    "layout": "shape, type",
    "control": "control flow",
    "parameter": "parameter",
    "other": "other",
    "plumbing": "plumbing",
}
_GESTURES = {
    "Drag, Shift+arrows": "Pan",
    "Ctrl+scroll, + and \N{MINUS SIGN}": "Zoom",
    "Arrows": "Go from box to box",
    "Click, Space": "Select",
    "Enter": "Unfold, fold or open",
    "Backspace": "Leave a subgraph",
    "I, C": "Trace inputs, consumers",
}


def help_html(scene: Scene, marks: Marks, is_interactive: bool) -> str:
    """The legend and what the pointer and the keys do, behind one word."""
    gestures = "".join(f"<b>{gesture}</b><span>{effect}</span>" for gesture, effect in _GESTURES.items())
    content = legend_html(scene, marks) + (f'<div class="keys">{gestures}</div>' if is_interactive else "")
    return f'<details class="ckpt-graph-help"><summary>Legend</summary><div>{content}</div></details>'


def legend_html(scene: Scene, marks: Marks) -> str:
    styles = {name for style in {card.style for card in scene.cards} for name in style.split()}
    severities = {badge.severity for badge in marks.badges.values()}
    items = [(f"swatch {kind}", label) for kind, label in _KINDS.items() if kind in styles]
    if tints := set(marks.tints.values()):
        items = [(f"swatch tint-{tint}", marks.meanings[tint]) for tint in TINTS if tint in tints]
        items.append(("swatch tint-none", "not known"))
    items += [(f"dot {severity}", severity) for severity in SEVERITIES if severity in severities]
    spans = "".join(f'<span><span class="{style}"></span>{label}</span>' for style, label in items)
    return f'<div class="ckpt-graph-legend" role="group" aria-label="Legend">{spans}</div>'
