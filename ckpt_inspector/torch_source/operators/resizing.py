"""Resize and Upsample: by F.interpolate where that computes the same, and else one axis after another."""

from collections.abc import Mapping

import numpy as np

from ...core.dtypes import is_float
from ...translation.emitting import Refusal
from ..node import Node, writes
from ..values import Value, literal

Targets = Mapping[int, int | float | str]  # the new size or the scale, by axis

# Where the new pixels `at` lie among the `old` ones.
_PLACEMENTS = {
    "asymmetric": "at / scale",
    "half_pixel": "(at + 0.5) / scale - 0.5",
    "half_pixel_symmetric": (
        "(old / 2 * (1 - torch.div(len(at), scale * old)) + (at.double() + 0.5) / scale - 0.5).float()"
    ),
    "pytorch_half_pixel": "(at + 0.5) / scale - 0.5 if len(at) > 1 else at",
    "tf_half_pixel_for_nn": "(at + 0.5) / scale",
    "align_corners": "at * (old - 1) / max(len(at) - 1, 1)",
}
_MODES = ("nearest", "linear", "bilinear", "cubic")
_ROUNDINGS = {
    "floor": "positions.floor()",
    "ceil": "positions.ceil()",
    "round_prefer_floor": "(positions - 0.5).ceil()",
    "round_prefer_ceil": "(positions + 0.5).floor()",
    "by_direction": "(positions.ceil() if scale < 1 else positions.floor())",  # before opset 11
}
_REPEATING = {  # what repeats each pixel, if the scale is whole
    *(("asymmetric", rounding) for rounding in ("floor", "by_direction")),
    ("tf_half_pixel_for_nn", "floor"),
    *((half, f"round_prefer_{side}") for half in ("half_pixel", "pytorch_half_pixel") for side in ("floor", "ceil")),
}

_RESIZE = '''
def resize(x, place, sample, sizes=None, scales=None, **options):
    """Resize one axis after another. Positions are in float32, whose rounding decides which pixel is nearest."""
    for dim, target in (sizes or scales).items():
        old = x.shape[dim]
        scale = torch.tensor(target / old if sizes else target, dtype=torch.float32)
        if scale != 1:
            at = torch.arange(target if sizes else int(scale * old), dtype=torch.float32)
            positions = place(at, old, scale).to(x.device)
            x = sample(x.movedim(dim, -1), positions, float(scale), **options).movedim(-1, dim)
    return x
'''

_BLEND = '''
def blend(x, positions, scale, cubic=None, antialias=False, exclude_outside=False):
    """Interpolate along the last axis: linearly, or by the cubic with this coefficient."""
    width = max(1 / scale, 1) if antialias else 1
    reach = math.ceil(width if cubic is None else 2 * width)
    taps = positions.floor().long().unsqueeze(1) + torch.arange(1 - reach, 1 + reach, device=x.device)
    distance = (taps - positions.unsqueeze(1)).abs() / width
    if cubic is None:
        weights = (1 - distance).clamp(min=0)
    else:
        near = ((cubic + 2) * distance - cubic - 3) * distance**2 + 1
        far = cubic * (distance - 1) * (distance - 2) ** 2
        weights = torch.where(distance <= 1, near, far * (distance < 2))
    inside = taps.clamp(0, x.shape[-1] - 1)
    if exclude_outside:
        weights = weights * (taps == inside)
    return (x[..., inside] * (weights / weights.sum(1, keepdim=True)).to(x.dtype)).sum(-1)
'''


@writes("Resize", "Upsample")
def resize(n: Node) -> str | list[Value]:
    x, mode, is_old = n.inputs[0], n.attribute("mode", "nearest"), n.opset < 11
    placement = n.attribute("coordinate_transformation_mode", "asymmetric" if is_old else "half_pixel")
    rounding = n.attribute("nearest_mode", "by_direction" if is_old else "round_prefer_floor")
    policy = n.attribute("keep_aspect_ratio_policy", "stretch")
    n.ignore("extrapolation_value")  # only for tf_crop_and_resize
    for name, known in (placement, _PLACEMENTS), (rounding, _ROUNDINGS), (policy, ["stretch"]), (mode, _MODES):
        if name not in known:
            raise Refusal(f"has no translation for {name!r}")
    options = {name: "True" for name in ("antialias", "exclude_outside") if n.attribute(name, 0)}
    coefficient = np.float32(n.attribute("cubic_coeff_a", -0.75))
    kind, targets = _targets(n)
    if kind == "sizes" and isinstance(targets.get(0), int) and n.scope.program.has_opened_batch:
        raise Refusal("has a fixed size for the batch")  # the module is then written for the graph's own batch
    if not targets:
        return [x]
    scales = _whole_scales(x, kind, targets)
    is_image = is_float(x.dtype) and x.shape is not None and 3 <= x.rank <= 5 and min(targets) >= 2
    if mode == "nearest":
        # PyTorch multiplies by the rounded reciprocal, which must not fall short.
        is_exact = scales and all(float(np.float32(1 / scale)) * scale >= 1 for scale in scales.values())
        if is_image and scales and is_exact and (placement, rounding) in _REPEATING:
            return f"F.interpolate({x}, {_spatial(x, 'scales', scales)}, mode='nearest')"
        picked = f"x[..., {_ROUNDINGS[rounding]}.long().clamp(0, x.shape[-1] - 1)]"
        sample, options = n.helper(f"def nearest_{rounding}(x, positions, scale):\n    return {picked}\n"), {}
    else:
        if not is_float(x.dtype):
            raise Refusal(f"interpolates values of type {x.dtype}")
        is_plain = not options and (mode != "cubic" or (coefficient == -0.75 and x.shape and x.rank == 4))
        is_wide = bool(scales) or all(isinstance(size, int) and size > 1 for size in targets.values())
        is_same = placement in ("half_pixel", "align_corners") or (placement == "pytorch_half_pixel" and is_wide)
        if is_image and is_plain and is_same and (scales or kind == "sizes"):
            name = "bicubic" if mode == "cubic" else ["linear", "bilinear", "trilinear"][x.rank - 3]
            target = _spatial(x, kind, targets if kind == "sizes" else scales or {})
            return f"F.interpolate({x}, {target}, mode={name!r}, align_corners={placement == 'align_corners'})"
        sample = n.helper(_BLEND)
        if mode == "cubic":
            options["cubic"] = literal(coefficient)
    place = n.helper(f"def {placement}(at, old, scale):\n    return {_PLACEMENTS[placement]}\n")
    by_axis = ", ".join(f"{axis}: {target}" for axis, target in targets.items())
    given = "".join(f", {name}={code}" for name, code in options.items())
    return f"{n.helper(_RESIZE)}({x}, {place}, {sample}, {kind}={{{by_axis}}}{given})"


def _targets(n: Node) -> tuple[str, Targets]:
    """Whether they are `sizes` or `scales`, and those that may change their axis."""
    x, sizes, scales = n.inputs[0], n.input(3), n.input(1 if n.opset < 11 else 2)
    given = scales if sizes is None or sizes.shape == (0,) else sizes
    axes = [axis % x.rank for axis in n.attribute("axes", [])]
    values: list[int | float | str] | None
    if given is None:
        values = list(n.attribute("scales", []))
    elif given.array is not None:
        values = [float(literal(each)) if given is scales else int(each) for each in given.array]
    else:
        known = n.ints(given) if given is sizes else None
        listed = "" if known else n.let(f"{given}.tolist()")
        values = [*(known or (f"{listed}[{index}]" for index in range(len(axes) or x.rank)))]
    if len(values) != (len(axes) or (len(values) if x.shape is None else x.rank)):
        raise Refusal("needs one size or scale for each axis")
    by_axis = dict(zip(axes or range(len(values)), values, strict=True))
    if given is None or given is scales:
        return "scales", {axis: scale for axis, scale in by_axis.items() if scale != 1}
    return "sizes", {axis: size for axis, size in by_axis.items() if not _has_size(n, x, axis, size)}


def _has_size(n: Node, x: Value, axis: int, size: int | float | str) -> bool:
    if isinstance(size, str):
        return f"{size} = {x}.shape[{axis}]" in n.scope.lines
    return x.shape is not None and x.shape[axis] == size


def _whole_scales(x: Value, kind: str, targets: Targets) -> dict[int, int] | None:
    scales = {}
    for axis, target in targets.items():
        old = 1 if kind == "scales" else x.shape and x.shape[axis]
        if isinstance(target, str) or not isinstance(old, int) or not 0 < old <= target or target % old:
            return None
        scales[axis] = int(target // old)
    return scales


def _spatial(x: Value, kind: str, targets: Targets) -> str:
    """The argument of F.interpolate for the axes after the batch and the channels."""
    values = [str(targets.get(axis, 1 if kind == "scales" else f"{x}.shape[{axis}]")) for axis in range(2, x.rank)]
    listed = values[0] if len(set(values)) == 1 else f"({', '.join(values)})"
    return f"{'scale_factor' if kind == 'scales' else 'size'}={listed}"
