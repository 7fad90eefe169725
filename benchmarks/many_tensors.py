"""Work on ten times the tensors, with the same on the smaller checkpoint as its peer, in processor time."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

import ckpt_inspector as ci

from .harness import Row, Side, figures, measure

MOST_TIMES = 15
MOST_MIB = 1024
EXPERTS = 256

# What is imported on first use would be a cost of both sizes, and so flatter the ratio.
_SETUP = "import ckpt_inspector as ci, scipy.optimize; ckpt = ci.load({path!r})\n"


def run(scratch: Path) -> Iterator[Row]:
    cases: dict[str, tuple[Callable[[Path, int], tuple[str, str]], int]] = {
        "diagnose(like=), two schemes of experts": (_experts, 1536),
        "diagnose(), blocks.N.module.w": (_wrappers, 1536),
        "cast(names=)": (_cast, 1536),
        "MXNet diagnose(), other prefixes": (_prefixes, 1200),
    }
    for label, (make, count) in cases.items():
        sides = (make(scratch / f"{make.__name__}{size}", size) for size in (count, 10 * count))
        small, large = measure(*(Side(*side, "None", clock="process_time") for side in sides))
        ratio = large.seconds / small.seconds
        target = f"at most {MOST_TIMES}x as long, under {MOST_MIB:,} MiB"
        yield Row(
            label, figures(large, ratio), figures(small), target, ratio <= MOST_TIMES and large.peak_mib < MOST_MIB
        )


def _written(path: Path, names: list[str]) -> str:
    ci.load(dict.fromkeys(names, np.ones((2, 2), "float32"))).export(path)
    return str(path)


def _experts(folder: Path, count: int) -> tuple[str, str]:
    def names(block: str, parts: str) -> list[str]:
        experts = [f"model.layers.{n // EXPERTS}.{block}.experts.{n % EXPERTS}" for n in range(count // 3)]
        return [f"{expert}.{part}.weight" for expert in experts for part in parts.split()]

    path = _written(folder / "a.safetensors", names("mlp", "gate_proj up_proj down_proj"))
    like = _written(folder / "b.safetensors", names("block_sparse_moe", "w1 w3 w2"))
    work = f"assert 'Renames {count:,} ' in ckpt.diagnose(like=like)[0].fixes[0].note"
    return _SETUP.format(path=path) + f"like = ci.load({like!r})", work


def _wrappers(folder: Path, count: int) -> tuple[str, str]:
    path = _written(folder / "a.safetensors", [f"blocks.{n}.module.w" for n in range(count)])
    return _SETUP.format(path=path), f"assert len(ckpt.diagnose()[0].subjects) == {count}"


def _cast(folder: Path, count: int) -> tuple[str, str]:
    path = _written(folder / "a.safetensors", [f"blocks.{n}.w" for n in range(count)])
    work = "assert ckpt.apply('cast', names=names, dtype='float16').tensors[names[-1]].dtype == 'float16'"
    return _SETUP.format(path=path) + "names = list(ckpt.tensors)", work


def _prefixes(folder: Path, count: int) -> tuple[str, str]:
    path = _written(folder / "m-0000.params", [f"net1_dense{n}_weight" for n in range(count)])
    nodes: list[dict[str, object]] = [{"op": "null", "name": "data", "inputs": []}]
    for n in range(count):
        layer = {"op": "FullyConnected", "name": f"net0_dense{n}", "attrs": {"num_hidden": "2", "no_bias": "True"}}
        nodes.append({"op": "null", "name": f"net0_dense{n}_weight", "inputs": []})
        nodes.append(layer | {"inputs": [[2 * n, 0, 0], [2 * n + 1, 0, 0]]})
    graph = {"nodes": nodes, "arg_nodes": [0, *range(1, 2 * count, 2)], "heads": [[2 * count, 0, 0]]}
    (folder / "m-symbol.json").write_text(json.dumps(graph), encoding="utf-8")
    return _SETUP.format(path=path), "assert ckpt.diagnose()[0].fixes[0].id == 'match-names'"
