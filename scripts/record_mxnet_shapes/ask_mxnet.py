"""Answer the questions on standard input. MXNet's own interpreter runs this file, so keep to Python 3.8.

An answer has `outputs` (name to shape) and, if some inputs were left open, `inferred`; or else `refused`, with the
reason. A size or shape that MXNet leaves unknown is null.
"""

from __future__ import annotations

import ctypes
import json
import multiprocessing
import re
import signal
import sys
from multiprocessing.connection import Connection
from typing import Any

import mxnet as mx

SECONDS_PER_QUESTION = 10


def symbol_text(question: dict[str, Any]) -> str:
    count = len(question["inputs"])
    variables = [{"op": "null", "name": f"in{i}", "inputs": []} for i in range(count)]
    node = {"op": question["op"], "name": "node", "inputs": [[i, 0, 0] for i in range(count)]}
    node.update(attrs=question.get("settings", {}), subgraphs=question.get("subgraphs", []))
    attrs = {"mxnet_version": ["int", 10901], "is_np_shape": ["int", int("np" in question)]}
    graph = {"nodes": [*variables, node], "arg_nodes": list(range(count)), "heads": [[count, 0, 0]], "attrs": attrs}
    return json.dumps(graph)


def infer(question: dict[str, Any]) -> dict[str, Any]:
    def known(shape: tuple[int, ...] | None) -> list[int | None] | None:
        if shape is None or not (shape or "np" in question):
            return None
        return [size if size >= (0 if "np" in question else 1) else None for size in shape]

    given = {f"in{i}": tuple(shape) for i, shape in enumerate(question["inputs"]) if shape is not None}
    load = mx.sym.fromjson if hasattr(mx.sym, "fromjson") else mx.sym.load_json
    symbol = load(symbol_text(question)).get_internals()
    shapes = dict(zip(symbol.list_outputs(), map(known, symbol.infer_shape_partial(**given)[1])))  # noqa: B905
    outputs = {name[len("node_") :]: shape for name, shape in shapes.items() if name.startswith("node_")}
    inferred = [shapes[f"in{i}"] for i in range(len(question["inputs"]))]
    for i, shape in enumerate(question["inputs"]):
        if shape and len(shape) != len(inferred[i] or ()):  # concatenating with no axis reports its inputs as flat
            inferred[i] = shape
    return {"outputs": outputs, **({} if inferred == question["inputs"] else {"inferred": inferred})}


def answer(question: dict[str, Any]) -> dict[str, Any] | None:
    if mx.base._LIB.NNGetOpHandle(question["op"].encode(), ctypes.byref(ctypes.c_void_p())):
        return None
    try:
        with mx.np_shape("np" in question):
            return infer(question)
    except Exception as error:  # 2.0 raises ValueError, IndexError and more besides MXNetError
        reason = re.sub(r"(?s).*(Error in operator node: |Error: )(\[[\d:]+\] \S+ )?", "", str(error))
        return {"refused": reason.strip().partition("\n")[0][:70]}


def answer_all(questions: list[dict[str, Any]], parent: Connection) -> None:
    for question in questions:
        signal.alarm(SECONDS_PER_QUESTION)
        parent.send(answer(question))


def main() -> None:
    """MXNet aborts on some questions, so a child answers them, and a new one takes over when it dies."""
    mx.npx.reset_np()  # 2.0 starts with NumPy semantics
    questions = json.load(sys.stdin)
    answers: list[dict[str, Any] | None] = []
    while len(answers) < len(questions):
        reader, writer = multiprocessing.Pipe(duplex=False)
        child = multiprocessing.get_context("fork").Process(target=answer_all, args=(questions[len(answers) :], writer))
        child.start()
        writer.close()
        try:
            while len(answers) < len(questions):
                answers.append(reader.recv())
        except EOFError:
            answers.append({"refused": "aborted"})
        child.join()
    print(json.dumps(answers))


if __name__ == "__main__":
    main()
