"""Infer every shape in residual networks of 50,000 and of 5,000 nodes. The peer is the smaller network."""

from collections.abc import Iterator
from pathlib import Path

from .harness import Row, Side, measure, run_shared

MOST_TIMES = 12


def run(scratch: Path) -> Iterator[Row]:
    large, small = measure(_side(scratch, 50_000), _side(scratch, 5_000))
    ratio = large.seconds / small.seconds
    ours = f"{large.seconds * 1000:,.0f} ms ({ratio:.1f}x as long)"
    yield Row("time", ours, f"{small.seconds * 1000:,.0f} ms", f"at most {MOST_TIMES}x as long", ratio <= MOST_TIMES)


def _side(scratch: Path, nodes: int) -> Side:
    path = str(scratch / f"net{nodes}-symbol.json")
    run_shared("tools/big_graph.py", nodes, path)
    return Side(
        setup=f"import ckpt_inspector as ci; ckpt = ci.load({path!r}); ckpt.graph",  # which is built on first use
        work="shapes = ckpt.shapes({'data': (1, 3, 32, 32)})",
        answer="[shapes['softmax_output'], all(shape and None not in shape for shape in shapes.values())]",
    )
