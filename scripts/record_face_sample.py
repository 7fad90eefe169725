"""Run by real MXNet 1.9: writes notebooks/samples/face, with MXNet's own answer for one seeded image.

The layout is that of InsightFace's published models: PReLU, depthwise convolutions, a BatchNorm whose stored gamma is
ignored, and a training head. The weights are seeded, and not trained.
"""

from pathlib import Path
from typing import Any

import mxnet as mx
import numpy as np

FOLDER = Path(__file__).resolve().parents[1] / "notebooks" / "samples" / "face"
IMAGE = (1, 3, 48, 48)


def block(x: Any, name: str, filters: int, kernel: int, stride: int = 1, groups: int = 1) -> Any:
    geometry = {"kernel": (kernel,) * 2, "stride": (stride,) * 2, "pad": (kernel // 2,) * 2}
    x = mx.sym.Convolution(x, num_filter=filters, num_group=groups, no_bias=True, name=f"{name}_conv", **geometry)
    x = mx.sym.BatchNorm(x, fix_gamma=True, name=f"{name}_bn")
    return mx.sym.LeakyReLU(x, act_type="prelu", name=f"{name}_relu")


def main() -> None:
    x = block((mx.sym.var("data") - 127.5) * 0.0078125, "stem", 8, 3, stride=2)
    for stage, width in enumerate((8, 16)):
        x = block(block(x, f"dw{stage}", width, 3, stride=2, groups=width), f"pw{stage}", 2 * width, 1)
    x = mx.sym.Dropout(mx.sym.Pooling(x, kernel=(3, 3), stride=(2, 2), pooling_convention="full"), p=0.4)
    x = mx.sym.BatchNorm(mx.sym.FullyConnected(x, num_hidden=16, name="pre_fc1"), fix_gamma=True, name="fc1")
    net = mx.sym.SoftmaxOutput(mx.sym.FullyConnected(x, num_hidden=4, name="fc7"), name="softmax")

    rng = np.random.RandomState(0)
    arg_shapes, _, aux_shapes = net.infer_shape(data=IMAGE)
    names, shapes = net.list_arguments() + net.list_auxiliary_states(), arg_shapes + aux_shapes
    arrays = {
        name: mx.nd.array(
            rng.uniform(0.2, 0.9, shape) if len(shape) == 1 else rng.normal(0, np.prod(shape[1:]) ** -0.5, shape)
        )
        for name, shape in zip(names, shapes)  # noqa: B905 - MXNet's Python has no strict=
    }
    image = rng.randint(0, 256, IMAGE).astype("uint8")
    arrays["data"] = mx.nd.array(image)
    scores = net.bind(mx.cpu(), arrays, grad_req="null", aux_states=arrays).forward()[0].asnumpy()
    FOLDER.mkdir(exist_ok=True)
    weights = {name: arrays[name] for name in net.list_arguments() if name not in ("data", "softmax_label")}
    statistics = {name: arrays[name] for name in net.list_auxiliary_states()}
    mx.model.save_checkpoint(str(FOLDER / "model"), 0, net, weights, statistics)
    np.save(FOLDER / "image.npy", image)
    np.save(FOLDER / "mxnet-scores.npy", scores)


if __name__ == "__main__":
    main()
