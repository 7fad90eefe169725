"""List the 100,000 tensors of a safetensors file. The peer is safe_open, asked for every shape and dtype."""

from collections.abc import Iterator
from pathlib import Path

from .harness import Row, Side, big_checkpoint, faster, framework, measure

_PEER = """\
with safe_open({path!r}, "numpy") as file:
    listed = {{name: ((part := file.get_slice(name)).get_shape(), part.get_dtype()) for name in file.keys()}}"""


def run(scratch: Path) -> Iterator[Row]:
    path = big_checkpoint(scratch / "many.safetensors", mib=400, tensors=100_000)
    ours, peer = measure(
        Side(
            setup="import pandas, ckpt_inspector as ci",
            work=f"table = ci.load({path!r}).table()",
            answer="{n: (s, t.replace('float', 'F')) for n, s, t in table[['name', 'shape', 'dtype']].values}",
        ),
        Side("import numpy; from safetensors import safe_open", _PEER.format(path=path), "listed", framework("modern")),
    )
    yield faster("table, 100,000 tensors", ours, peer, times=2)
