"""Opening a TVM JSON file with 200 MiB of base64 payloads, beside parsing it with json.load."""

import base64
import json
import struct
from collections.abc import Iterator
from pathlib import Path

from .harness import Row, Side, faster, measure, smaller

TENSORS = 200
ELEMENTS = 3 << 16  # 768 KiB of float32, which is 1 MiB of base64

# Count what is decoded, without slowing it.
_OURS = """\
import base64, pandas, ckpt_inspector as ci
decoded, b64decode = [], base64.b64decode
base64.b64decode = lambda text, **options: decoded.append(len(text)) or b64decode(text, **options)
"""


def run(scratch: Path) -> Iterator[Row]:
    path = _write(scratch / "weights.json")
    work = f"ckpt = ci.load({str(path)!r}); table = ckpt.table(); ckpt.diagnose()"
    # Headers are read through a window of 96 bytes. If more is decoded, the answers differ and the benchmark fails.
    ours, peer = measure(
        Side(_OURS, work, f"[sorted(table['name']), sum(decoded) < 200 * {TENSORS}]"),
        Side("import json", f"nodes = json.load(open({str(path)!r}))['nodes']", "[sorted(nodes[1]['keys']), True]"),
    )
    yield faster("Time", ours, peer, times=1)
    yield smaller("Peak memory", ours, peer, mib=round(3 * path.stat().st_size / 2**20))


def _write(path: Path) -> Path:
    header = struct.pack("<QQiiiBBHqq", 0xDD5E40F096B4A13F, 0, 1, 0, 1, 2, 32, 1, ELEMENTS, 4 * ELEMENTS)
    tensor = {"type_key": "runtime.NDArray", "repr_str": base64.b64encode(header + bytes(4 * ELEMENTS)).decode()}
    names = {"type_key": "Map", "keys": [f"w{n}" for n in range(TENSORS)], "data": list(range(2, TENSORS + 2))}
    with path.open("w") as out:
        json.dump({"root": 1, "nodes": [{"type_key": ""}, names, *[tensor] * TENSORS], "b64ndarrays": []}, out)
    return path
