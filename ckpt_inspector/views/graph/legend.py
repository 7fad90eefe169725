"""What the colours and marks of a drawing mean. It lists only those that the drawing has."""

from ...core.findings import SEVERITIES
from .marks import Marks
from .scene import Scene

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


def legend_html(scene: Scene, marks: Marks) -> str:
    styles = {name for style in {card.style for card in scene.cards} for name in style.split()}
    severities = {badge.severity for badge in marks.badges.values()}
    items = [(f"swatch {kind}", label) for kind, label in _KINDS.items() if kind in styles]
    items += [(f"dot {severity}", severity) for severity in SEVERITIES if severity in severities]
    spans = "".join(f'<span><span class="{style}"></span>{label}</span>' for style, label in items)
    return f'<div class="ckpt-graph-legend" role="group" aria-label="Legend">{spans}</div>'
