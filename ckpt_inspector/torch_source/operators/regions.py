"""What pools regions of images to one size. PyTorch itself has none of these: they are in torchvision."""

import numpy as np

from ...translation.emitting import Refusal
from ..node import Node, writes
from ..values import literal

_ROI_POOL = '''
def roi_pool(x, regions, size, scale):
    """The largest value in each cell of each region, a row of image, left, top, right and bottom."""

    def cells(first, last, count, limit):
        step = torch.tensor(max(last - first + 1, 1), dtype=torch.float32) / count
        edges = torch.arange(count + 1, dtype=torch.float32) * step
        starts, ends = ((each.long() + first).clamp(0, limit).tolist() for each in (edges.floor(), edges.ceil()))
        return list(map(slice, starts[:-1], ends[1:]))

    corners = regions[:, 1:].detach() * scale
    corners = (corners + 0.5 * corners.sign()).long().tolist()
    pooled = [x.new_zeros(0, x.shape[1])]
    for image, (left, top, right, bottom) in zip(regions[:, 0].long().tolist(), corners, strict=True):
        columns = cells(left, right, size[1], x.shape[3])
        for row in cells(top, bottom, size[0], x.shape[2]):
            for column in columns:
                cell = x[image : image + 1, :, row, column]
                pooled.append(cell.amax((2, 3)) if cell.numel() else x.new_zeros(1, x.shape[1]))
    return torch.cat(pooled).reshape(len(regions), *size, x.shape[1]).permute(0, 3, 1, 2)
'''

_ROI_ALIGN = '''
def roi_align(x, regions, images, size, scale, samples, aligned):
    """The mean of bilinear samples in each cell of each region, a row of left, top, right and bottom."""

    def weights(first, last, count, limit):
        extent = last - first if aligned else max(last - first, 1)
        each = samples or max(math.ceil(extent / count), 0)
        at = first + (torch.arange(count * each, device=x.device) + 0.5) * extent / max(count * each, 1)
        distance = (at.clamp(0, limit - 1).unsqueeze(1) - torch.arange(limit, device=x.device)).abs()
        shares = (1 - distance).clamp(min=0) * ((at >= -1) & (at <= limit)).unsqueeze(1)
        return (shares.reshape(count, each, limit).sum(1) / max(each, 1)).to(x.dtype)

    pooled = [x.new_zeros(0, x.shape[1], *size)]
    corners = regions.detach() * scale - (0.5 if aligned else 0)
    for image, (left, top, right, bottom) in zip(images.tolist(), corners, strict=True):
        rows, columns = weights(top, bottom, size[0], x.shape[2]), weights(left, right, size[1], x.shape[3])
        pooled.append(rows @ x[image : image + 1] @ columns.T)
    return torch.cat(pooled)
'''


def _scale(n: Node) -> str:
    return literal(np.float32(n.attribute("spatial_scale", 1)))


@writes("MaxRoiPool")
def roi_pool(n: Node) -> str:
    x, regions = n.inputs
    return (
        f"{n.helper(_ROI_POOL)}({x}, {regions}, size={literal(tuple(n.attribute('pooled_shape')))}, scale={_scale(n)})"
    )


@writes("RoiAlign")
def roi_align(n: Node) -> str:
    x, regions, images = n.inputs
    if (mode := n.attribute("mode", "avg")) != "avg":
        raise Refusal(f"has no translation for the mode {mode!r}")
    placement = n.attribute("coordinate_transformation_mode", "half_pixel" if n.opset >= 16 else "output_half_pixel")
    size = literal((n.attribute("output_height", 1), n.attribute("output_width", 1)))
    samples = literal(n.attribute("sampling_ratio", 0))
    settings = f"size={size}, scale={_scale(n)}, samples={samples}, aligned={placement == 'half_pixel'}"
    return f"{n.helper(_ROI_ALIGN)}({x}, {regions}, {images}, {settings})"
