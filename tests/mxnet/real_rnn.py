"""Run in MXNet 1.x: each layout in the folders under argv[1] must compute what the fused vector does."""

import sys
from pathlib import Path

import mxnet as mx
import numpy as np

DATA = mx.nd.arange(30).reshape(3, 2, 5) / 30


def unrolled(cell, arrays):
    symbol = cell.unroll(3, mx.sym.var("data"), layout="TNC", merge_outputs=True)[0]
    return symbol.bind(mx.cpu(), dict(arrays, data=DATA)).forward()[0].asnumpy()


def in_gluon(mode, layers, both_ways, path):
    layer = {"lstm": mx.gluon.rnn.LSTM, "gru": mx.gluon.rnn.GRU}.get(mode)
    options = {} if layer else {"activation": mode[4:]}
    net = mx.gluon.nn.Sequential()
    net.add((layer or mx.gluon.rnn.RNN)(4, layers, bidirectional=both_ways, **options))
    net.load_parameters(path)
    return net(DATA).asnumpy()


for folder in Path(sys.argv[1]).iterdir():
    case = folder.name
    mode, layers, directions = case.split("-")
    paths = {layout.name: str(layout / "m.params") for layout in folder.iterdir()}
    fused, gates, by_layer = (mx.nd.load(paths[name]) for name in ("fused", "gates", "layers"))
    cell = mx.rnn.FusedRNNCell(4, int(layers), mode, bidirectional=directions == "2", prefix="0.")
    unpacked, expected = cell.unpack_weights(fused), unrolled(cell, fused)
    assert list(unpacked) == list(gates), case
    assert all(np.array_equal(unpacked[name].asnumpy(), gates[name].asnumpy()) for name in gates), case
    assert np.allclose(unrolled(cell.unfuse(), by_layer), expected, atol=1e-5), case
    assert np.allclose(in_gluon(mode, int(layers), directions == "2", paths["gluon-1"]), expected, atol=1e-5), case
    print(case)
