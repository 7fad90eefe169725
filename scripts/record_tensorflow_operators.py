"""Record the operators of real TensorFlow releases, for formats/tensorflow/graphs/releases.py.

    python scripts/record_tensorflow_operators.py PYTHON...

Each PYTHON is an interpreter with one TensorFlow release installed, oldest first. It runs this file too, so keep to
Python 3.7.
"""

from __future__ import annotations

import json
import subprocess
import sys
from importlib import import_module
from pathlib import Path
from typing import Any

OUTPUT = (
    Path(__file__).resolve().parent.parent / "ckpt_inspector" / "formats" / "tensorflow" / "graphs" / "releases.json"
)


def argument_text(argument: Any) -> str:
    """`&` for a reference, `N*` for a count, then the type: a code, or the attribute that holds one or a list."""
    count = f"{argument.number_attr}*" if argument.number_attr else ""
    return f"{'&' if argument.is_ref else ''}{count}{argument.type_attr or argument.type_list_attr or argument.type}"


def attribute_text(attribute: Any) -> str:
    """After `=` comes its default, an AttrValue in hexadecimal, and after `:` the values that it allows."""
    text: str = attribute.name
    if attribute.HasField("default_value"):
        text += f"={attribute.default_value.SerializeToString().hex()}"
    allowed = attribute.allowed_values.list
    if allowed.type:
        text += f":{sum(1 << code for code in set(allowed.type)):x}"  # a bit for each code
    elif allowed.s:
        text += f":|{'|'.join(word.decode() for word in allowed.s)}"
    return text


def this_release() -> dict[str, Any]:
    tf = import_module("tensorflow")
    c_api = import_module("tensorflow.python.framework.c_api_util").c_api
    kernels = import_module("tensorflow.python.framework.kernels").get_all_registered_kernels().kernel
    on_cpu = {kernel.op for kernel in kernels if kernel.device_type in ("CPU", "DEFAULT")}
    listing = import_module("tensorflow.core.framework.op_def_pb2").OpList.FromString(
        c_api.TF_GetBuffer(c_api.TF_GetAllOpList())
    )
    operators = {
        op.name: ";".join(
            [
                ",".join(map(argument_text, op.input_arg)),
                ",".join(map(argument_text, op.output_arg)),
                ",".join(map(attribute_text, op.attr)),
                str(op.deprecation.version or ""),
                "" if op.name in on_cpu else "no CPU",
            ]
        ).rstrip(";")
        for op in listing.op
    }
    data_types = import_module("tensorflow.core.framework.types_pb2").DataType.values()
    return {
        "release": ".".join(tf.__version__.split(".")[:2]),
        "graph_version": tf.version.GRAPH_DEF_VERSION,
        "last_type": max(code for code in data_types if code < 100),
        "operators": operators,
    }


def main(interpreters: list[str]) -> None:
    """Each release lists only how it differs from the one before; null is an operator that was removed."""
    releases, before = [], {}  # type: list[dict[str, Any]], dict[str, str]
    for python in interpreters:
        release = json.loads(subprocess.run([python, __file__], check=True, stdout=subprocess.PIPE).stdout)
        now = release["operators"]
        changed = {name: now.get(name) for name in sorted({*before, *now}) if now.get(name) != before.get(name)}
        releases.append({**release, "operators": changed})
        before = now
    OUTPUT.write_text(json.dumps(releases, indent=0, separators=(",", ":")) + "\n", encoding="utf-8")


if __name__ == "__main__":
    if sys.argv[1:]:
        main(sys.argv[1:])
    else:
        print(json.dumps(this_release()))
