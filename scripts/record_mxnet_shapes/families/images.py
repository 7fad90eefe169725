"""Convolutions, pooling and resampling."""

from collections.abc import Iterator
from random import Random

from ..case import Case, Shape, shape, some, spoiled

LAYOUTS = {1: ("NCW",), 2: ("NCHW", "NHWC"), 3: ("NCDHW", "NDHWC")}


def draw(rng: Random, count: int, low: int, high: int) -> Shape:
    return tuple(rng.randint(low, high) for _ in range(count))


def images(rng: Random, channels: int, layout: str = "NCHW") -> Shape:
    space = draw(rng, len(layout) - 2, 2, 12)
    return (rng.randint(1, 3), *((*space, channels) if layout.endswith("C") else (channels, *space)))


def window(rng: Random, axes: int) -> dict[str, object]:
    return {"kernel": draw(rng, axes, 1, 4), **some(rng, stride=draw(rng, axes, 1, 3), pad=draw(rng, axes, 0, 2))}


def convolution(rng: Random, op: str, layout: str) -> Case:
    axes, groups, no_bias = len(layout) - 2, rng.choice((1, 1, 2, 3)), rng.random() < 0.5
    settings = window(rng, axes) | some(rng, dilate=draw(rng, axes, 1, 2))
    settings |= {"num_filter": spoiled(rng, [groups * rng.randint(1, 3)])[0], "num_group": groups, "no_bias": no_bias}
    settings |= {"layout": layout} if layout.endswith("C") else some(rng, layout=layout)
    if "econvolution" in op:
        settings |= rng.choice([{}, {"adj": draw(rng, axes, 0, 1)}, {"target_shape": draw(rng, axes, 2, 8)}])
    data = images(rng, spoiled(rng, [groups * rng.randint(1, 3)])[0], layout)
    return Case(op, [data, *[None] * (2 - no_bias)], settings, np=op.startswith("_npx"))


def convolutions(rng: Random) -> Iterator[Case]:
    for op in ("Convolution", "_npx_convolution", "Deconvolution", "_npx_deconvolution"):
        for layout in [layout for layouts in LAYOUTS.values() for layout in layouts] * 6:
            yield convolution(rng, op, layout)
    for _ in range(8):
        size, data = {"kernel": (3, 3), "num_filter": 4}, images(rng, 4)
        yield Case("Convolution", [data, spoiled(rng, (4, 4, 3, 3), 0.5), spoiled(rng, (4,))], size)
        yield Case("Convolution", [shape(rng, 2, 5), None, None], {"kernel": (1, 1), "num_filter": 2})
        yield Case("Convolution_v1", [data, None, None], window(rng, 2) | {"num_filter": 3})
        for op in ("_contrib_DeformableConvolution", "_npx_deformable_convolution"):
            offsets = (data[0], 18, *spoiled(rng, data[2:]))
            yield Case(op, [data, offsets, None, None], size | {"pad": (1, 1)}, np="npx" in op)
        for op in ("_contrib_ModulatedDeformableConvolution", "_npx_modulated_deformable_convolution"):
            yield Case(op, [data, offsets, (data[0], 9, *data[2:]), None, None], size | {"pad": (1, 1)}, np="npx" in op)


def poolings(rng: Random) -> Iterator[Case]:
    for layout in ["NWC", *(layout for layouts in LAYOUTS.values() for layout in layouts)] * 12:
        settings = window(rng, len(layout) - 2) | {"layout": layout, "global_pool": rng.random() < 0.2}
        settings |= some(rng, pooling_convention=rng.choice(("valid", "full")), pool_type=rng.choice(("max", "avg")))
        yield Case("Pooling", [images(rng, 3, layout)], settings, np=rng.random() < 0.3)
    for _ in range(10):
        data, regions = images(rng, 12), spoiled(rng, (rng.randint(1, 9), 5))
        yield Case("_npx_pooling", [data], window(rng, 2), np=True, v2=True)
        yield Case("Pooling", [shape(rng, 2, 6)], {"global_pool": True})
        yield Case("Pooling_v1", [data], window(rng, 2) | some(rng, pooling_convention="full"))
        yield Case("_contrib_AdaptiveAvgPooling2D", [data], some(rng, output_size=draw(rng, rng.randint(1, 2), 1, 7)))
        pooled = {"pooled_size": draw(rng, 2, 1, 2), "spatial_scale": 0.5}
        yield Case("ROIPooling", [data, regions], pooled)
        yield Case("_contrib_ROIAlign", [data, regions], pooled | some(rng, position_sensitive=True))
        yield Case("_contrib_RROIAlign", [data, spoiled(rng, (4, 6))], pooled)
        sensitive = {"spatial_scale": 1, "output_dim": 3, "pooled_size": 2, "group_size": 2}
        yield Case("_contrib_PSROIPooling", [data, regions], sensitive)
        yield Case("_contrib_DeformablePSROIPooling", [data, regions], sensitive | {"no_trans": True})


def resamplings(rng: Random) -> Iterator[Case]:
    resize = "_contrib_BilinearResize2D"
    for _ in range(8):
        data, (height, width) = images(rng, 3), draw(rng, 2, 1, 20)
        scales = {f"scale_{side}": rng.choice((0.7, 1.1, 1.5, 2, 2.3)) for side in ("height", "width")}
        yield Case(resize, [data], some(rng, height=height, width=width))
        yield Case(resize, [(1, 2, 10, 30)], scales)
        yield Case(resize, [data], scales | {"mode": "odd_scale"})
        yield Case(resize, [data, images(rng, 5)], {"mode": "like"})
        for mode in ("to_even_down", "to_even_up", "to_odd_down", "to_odd_up"):
            yield Case(resize, [data], {"mode": mode})
        scale = rng.randint(1, 4)
        nearest = {"scale": scale, "sample_type": "nearest", "num_args": 1}
        other = (data[0], rng.randint(2, 3), *spoiled(rng, [size * scale for size in data[2:]]))
        yield Case("UpSampling", [data], nearest)
        yield Case("UpSampling", [data, other], nearest | {"num_args": 2} | some(rng, multi_input_mode="sum"))
        yield Case("UpSampling", [data, None], nearest | {"sample_type": "bilinear", "num_filter": 3, "num_args": 2})
        grid = spoiled(rng, (data[0], 2, height, width), 0.3)
        affine = {"transform_type": "affine", "target_shape": (height, width)}
        yield Case("BilinearSampler", [data, grid])
        yield Case("GridGenerator", [grid], {"transform_type": "warp"})
        yield Case("GridGenerator", [spoiled(rng, (2, 6))], affine)
        yield Case("SpatialTransformer", [data, (data[0], *spoiled(rng, [6]))], affine | {"sampler_type": "bilinear"})


def cases(rng: Random) -> Iterator[Case]:
    for family in (convolutions, poolings, resamplings):
        yield from family(rng)
