"""List the 512 tensors of a 2 GiB .params file. The peer is mx.nd.load in MXNet 1.9.1."""

from collections.abc import Iterator
from pathlib import Path

from .harness import Row, Side, big_checkpoint, faster, framework, measure, smaller


def run(scratch: Path) -> Iterator[Row]:
    path = big_checkpoint(scratch / "big.params", mib=2048, tensors=512)
    ours, peer = measure(
        Side(
            setup="import pandas, ckpt_inspector as ci",  # table() would import pandas inside the timed part
            work=f"table = ci.load({path!r}).table()",
            answer="{f'{row.collection}:{row.name}': row.shape for row in table.itertuples()}",
        ),
        Side(
            setup="import mxnet as mx",
            work=f"arrays = mx.nd.load({path!r})",
            answer="{name: array.shape for name, array in arrays.items()}",
            python=framework("mx19"),
        ),
    )
    yield faster("table, 2 GiB", ours, peer, times=100)
    yield smaller("peak memory", ours, peer, mib=200)
