"""Record which operators and settings real MXNet releases have, for formats/mxnet/releases.py.

    python scripts/record_mxnet_operators.py PYTHON...

Each PYTHON is an interpreter with one MXNet release installed. It runs this file too, so keep to Python 3.7.
"""

from __future__ import annotations

import ctypes
import json
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

OUTPUT = Path(__file__).resolve().parent.parent / "ckpt_inspector" / "formats" / "mxnet" / "releases.json"

# Their parsers call into Python or need a subgraph, and they take any setting.
NOT_PROBED = {"Custom", "_Native", "_NDArray", "_CachedOp", "_CachedOpThreadSafe"}
# Read before the other settings are looked at. Without a `scalar`, 1.4 aborts.
READ_FIRST = {"scalar": "1", "mode": "lstm"}
KINDS = {"bool": "bool", "int": "int", "long": "int", "float": "float", "double": "float", "Shape": "shape"}


def operator_names(lib: ctypes.CDLL) -> Iterator[tuple[str, str]]:
    """Every name, aliases included, with the operator's own name."""
    count, names = ctypes.c_uint(), ctypes.POINTER(ctypes.c_char_p)()
    lib.MXListAllOpNames(ctypes.byref(count), ctypes.byref(names))
    for name in names[: count.value]:
        handle, own = ctypes.c_void_p(), ctypes.c_char_p()
        lib.NNGetOpHandle(name, ctypes.byref(handle))
        unused = [ctypes.byref(ctypes.c_void_p()) for _ in range(7)]
        lib.MXSymbolGetAtomicSymbolInfo(handle, ctypes.byref(own), *unused)
        yield name.decode(), (own.value or b"").decode()


def accepted_settings(lib: ctypes.CDLL, operator: str) -> dict[str, str] | None:
    """What the parser lists when it refuses a setting, or None if it refuses none.

    The documented settings will not do: they are wrong for a dozen operators, and silent on which ones check.
    """
    if operator in NOT_PROBED:
        return None
    node = {"op": operator, "name": "probe", "attrs": dict(READ_FIRST, A="1"), "inputs": []}
    graph = {"nodes": [node], "arg_nodes": [], "heads": [[0, 0, 0]], "attrs": {"mxnet_version": ["int", 10000]}}
    if not lib.MXSymbolCreateFromJSON(json.dumps(graph).encode(), ctypes.byref(ctypes.c_void_p())):
        return None
    refusal = lib.MXGetLastError().decode()
    if "Cannot find argument" not in refusal:
        return None
    return {name: describe(text) for name, text in re.findall(r"^(\w+) : (.*)$", refusal, re.MULTILINE)}


def describe(text: str) -> str:
    """`KIND`, or `KIND=DEFAULT` for an optional setting. KIND is `{a,b}` for a choice; a final `?` admits None."""
    declared, optional, default = text.partition("optional, default=")
    if declared.startswith("{"):
        kind = re.sub("[' ]", "", declared[: declared.index("}") + 1])
    else:
        kind = next((short for prefix, short in KINDS.items() if declared.startswith(prefix)), "other")
        kind += "?" * ("or None" in declared)
    default = default.strip("'")
    if kind.startswith("float") and default not in ("", "None"):
        default = f"{float(default):.6g}"  # releases print the same number with more or fewer digits
    return f"{kind}={default}" if optional else kind


def describe_installed_release() -> dict[str, object]:
    import mxnet

    lib = mxnet.base._LIB
    operators = {
        name: accepted_settings(lib, name) if name == own else own
        for name, own in operator_names(lib)
        if "backward" not in own
    }
    return {"release": ".".join(mxnet.__version__.split(".")[:2]), "operators": operators}


def record(interpreters: list[str]) -> None:
    """A line per operator, in which releases that agree share an entry."""
    table: dict[str, dict[str, list[str]]] = {}
    for python in interpreters:
        found = json.loads(subprocess.run([python, __file__, "--installed"], check=True, capture_output=True).stdout)
        for name, facts in found["operators"].items():
            table.setdefault(name, {}).setdefault(json.dumps(facts), []).append(found["release"])
    lines = []
    for name, variants in sorted(table.items()):
        entry = {" ".join(sorted(releases)): json.loads(facts) for facts, releases in variants.items()}
        lines.append(f'"{name}":{json.dumps(entry, separators=(",", ":"))}')
    OUTPUT.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")
    print(f"{len(lines)} operators written to {OUTPUT}")


if __name__ == "__main__":
    if sys.argv[1:] == ["--installed"]:
        print(json.dumps(describe_installed_release()))
    elif sys.argv[1:]:
        record(sys.argv[1:])
    else:
        sys.exit(__doc__)
