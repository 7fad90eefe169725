"""Run by a real MXNet (Python 3.7 or later): `make FOLDER` exports small models, `check FOLDER [np]` reruns them."""

import sys
from pathlib import Path

import mxnet as mx
import numpy as np
from mxnet.gluon import HybridBlock, SymbolBlock, nn, rnn

IS_2 = mx.__version__.startswith("2")


def stack(*layers):
    net = nn.HybridSequential()
    net.add(*layers)
    return net


class Attention(HybridBlock):
    def __init__(self):
        super().__init__()
        self.dense = nn.Dense(4, flatten=False)

    def forward(self, x):
        q = self.dense(x)
        y = mx.npx.batch_dot(mx.npx.softmax(mx.npx.batch_dot(q, q.transpose(0, 2, 1)) / 2), q)
        y = mx.np.concatenate([y, 1 - mx.np.tanh(y) * x.mean(axis=2, keepdims=True)], axis=-1)
        left, right = mx.np.split(mx.npx.reshape(y, (-2, -5)), 2, axis=1)
        return (left * right).reshape(2, 3, -1).sum(axis=1)


def old_symbol():
    x = mx.sym.Convolution_v1(mx.sym.var("data"), kernel=(3, 3), num_filter=4)
    x = mx.sym.Activation(mx.sym.BatchNorm_v1(x, fix_gamma=False, name="bn"), act_type="relu")
    x = mx.sym.Pooling_v1(x, kernel=(3, 3), stride=(2, 2), pad=(1, 1))
    return mx.sym.Pooling_v1(x, kernel=(2, 2), pad=(1, 1), pool_type="avg")


def loop_symbol():
    def step(row, states):
        pooled = mx.sym.Pooling(row, kernel=(2,), layout="NCW")
        return mx.sym.softmax(pooled * 0.5, use_length=False), states

    return mx.sym.contrib.foreach(step, mx.sym.var("data"), [])[0]


def make(folder):
    if IS_2:
        mx.npx.set_np()
    image, sequence = (2, 3, 8, 8), (2, 3, 4)
    models = {
        "conv": (stack(nn.Conv2DTranspose(4, 3), nn.BatchNorm(), nn.MaxPool2D(), nn.Dropout(0.5), nn.Dense(3)), image),
        "lstm": (stack(rnn.LSTM(5, bidirectional=True), nn.Swish()), sequence),
    }
    if IS_2:
        models["attention"] = Attention(), sequence
    else:
        models["v1"] = SymbolBlock(old_symbol(), mx.sym.var("data")), image
        weighted = mx.sym.FullyConnected(loop_symbol(), num_hidden=2)
        models["loop"] = SymbolBlock(weighted, mx.sym.var("data")), image
    for name, (net, shape) in models.items():
        net.initialize(mx.init.Normal(0.5))
        net.hybridize()
        x = np.random.RandomState(0).randn(*shape).astype("float32")
        y = net((mx.np if IS_2 else mx.nd).array(x))
        if name == "v1":  # its variance was drawn like a weight, so it may be negative
            net.collect_params()["bn_moving_var"].set_data(mx.nd.ones(4) * 2)
            y = net(mx.nd.array(x))
        assert y.asnumpy().std() > 0
        (folder / name).mkdir()
        net.export(str(folder / name / "model"))
        np.savez(folder / f"{name}.npz", x=x, y=y.asnumpy())


def check(folder, np_shape):
    if np_shape:
        mx.npx.set_np()
    for answers in sorted(folder.glob("*.npz")):
        prefix, io = folder / answers.stem / "model", np.load(answers)
        net = SymbolBlock.imports(f"{prefix}-symbol.json", ["data"], f"{prefix}-0000.params")
        y = net((mx.np if np_shape else mx.nd).array(io["x"]))
        np.testing.assert_allclose(y.asnumpy(), io["y"], rtol=1e-3, atol=1e-4, err_msg=answers.stem)
        print(answers.stem)


if __name__ == "__main__":
    if sys.argv[1] == "make":
        make(Path(sys.argv[2]))
    else:
        check(Path(sys.argv[2]), "np" in sys.argv[3:])
