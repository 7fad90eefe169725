"""What detectors and spatial transformers sample and select with."""

from ...translation.emitting import Refusal
from ..node import Node, writes

_SAMPLING = {
    "linear": "bilinear",
    "bilinear": "bilinear",
    "nearest": "nearest",
    "cubic": "bicubic",
    "bicubic": "bicubic",
}


@writes("GridSample")
def grid_sample(n: Node) -> str:
    (x, grid), mode, padding = n.inputs, n.attribute("mode", "linear"), n.attribute("padding_mode", "zeros")
    if mode not in _SAMPLING or padding not in ("zeros", "border", "reflection"):
        raise Refusal(f"has no translation for the mode {mode!r} with the padding {padding!r}")
    if x.rank != 4 and (x.rank != 5 or _SAMPLING[mode] == "bicubic"):
        raise Refusal(f"has no translation for the mode {mode!r} in {x.rank - 2} dimensions")
    corners = bool(n.attribute("align_corners", 0))
    return f"F.grid_sample({x}, {grid}, mode={_SAMPLING[mode]!r}, padding_mode={padding!r}, align_corners={corners})"


_SUPPRESS = '''
def non_max_suppression(boxes, scores, limit=0, max_overlap=0.0, min_score=-math.inf, centered=False):
    """A row of image, class and box for each box that overlaps no better one of its class too much."""
    first, second = boxes.detach().split(2, dim=-1)
    if centered:
        first, second = first - second / 2, first + second / 2
    low, high = torch.minimum(first, second), torch.maximum(first, second)
    areas, kept = (high - low).prod(-1), []
    for image, classes in enumerate(scores.detach()):
        for label, row in enumerate(classes):
            left = row.argsort(descending=True, stable=True)
            left = left[row[left] > min_score]
            for _ in range(min(limit, len(left))):
                best, left = left[0], left[1:]
                kept.append([image, label, int(best)])
                sides = high[image, left].minimum(high[image, best]) - low[image, left].maximum(low[image, best])
                shared = sides.clamp(min=0).prod(-1)
                left = left[~(shared / (areas[image, left] + areas[image, best] - shared) > max_overlap)]
                if not len(left):
                    break
    return torch.tensor(kept, dtype=torch.int64, device=boxes.device).reshape(-1, 3)
'''


@writes("NonMaxSuppression")
def non_max_suppression(n: Node) -> str:
    given = {name: n.input(index) for index, name in enumerate(["limit", "max_overlap", "min_score"], 2)}
    options = "".join(f", {name}={n.scalar(value)}" for name, value in given.items() if value is not None)
    centered = ", centered=True" if n.attribute("center_point_box", 0) else ""
    return f"{n.helper(_SUPPRESS)}({n.inputs[0]}, {n.inputs[1]}{options}{centered})"
