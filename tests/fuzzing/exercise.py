"""What must hold for any bytes at all: of looking, fixing, exporting and translating."""

import tempfile
from functools import partial
from pathlib import Path

import ckpt_inspector as ci
from ckpt_inspector.checkpoint import state_of

_MOST_OFFERS = 4
_EDITS = {  # by format; those that no finding offers
    "gguf": (
        ("set-metadata", {"key": "tokenizer.ggml.eos_token_id", "value": 3}),
        ("dequantize", {}),
        ("reshard", {"max_size": 8000}),
    ),
    "keras": (("retarget-version", {"version": "2"}), ("retarget-version", {"version": "3"})),
    "onnx": (("retarget-version", {"version": "1.15"}), ("cast", {"dtype": "float16"}), ("sort-nodes", {})),
    "safetensors": (("dequantize", {}), ("cast", {"dtype": "float16"}), ("reshard", {"max_size": 20_000})),
}


def exercise(path):
    """Raises whatever is not a CheckpointError, and a CheckpointError that stands for an exhausted memory.

    A folder may hold an `adapter` with its `base`, or a `model.onnx` with its `data.npz`.
    """
    if (data := path / "data.npz").exists():
        return "refused" if _tried(lambda: ci.load(path / "model.onnx").activations(data)) is None else "opened"
    base = path / "base"
    if (checkpoint := _tried(ci.load, path / "adapter" if base.exists() else path)) is None:
        return "refused"
    offers = _look_at(checkpoint, base if base.exists() else None)
    edits = [partial(checkpoint.apply, fix) for fix in offers[:_MOST_OFFERS]]
    edits += (partial(checkpoint.apply, fix, **options) for fix, options in _EDITS.get(checkpoint.format, ()))
    if base.exists():
        edits.append(lambda: ci.load(base).apply("merge-adapter", source=path / "adapter"))
    if checkpoint.graph and (nodes := checkpoint.graph.nodes):
        edits.append(partial(checkpoint.apply, "cut-graph", outputs=[nodes[len(nodes) // 2].name]))
    with tempfile.TemporaryDirectory() as scratch:
        for number, edited in enumerate((checkpoint, *map(_tried, edits))):
            if edited is not None:
                _tried(edited.export, Path(scratch, str(number)))
        if "torch-module" in checkpoint.export_formats:  # by way of ONNX
            _tried(checkpoint.export, Path(scratch, "module"), "torch-module")
        elif checkpoint.format in ("deepspeed", "torch-dcp"):
            _tried(checkpoint.export, Path(scratch, "joined.safetensors"))
    return "opened"


def _look_at(checkpoint, like):
    """Returns a fix of each kind that is offered."""
    state = state_of(checkpoint)
    target = next((f"{f.name}-{f.versions[-1]}" for f in state.frameworks if f.versions), None)
    target = "mxnet-1.9+gluon+np" if checkpoint.format == "mxnet" else target
    for step in (checkpoint.table, checkpoint.summary, checkpoint.stats, checkpoint.states, checkpoint.verdicts):
        _tried(step)
    findings = (_tried(checkpoint.diagnose, target, values=True) or []) + (_tried(checkpoint.diagnose, like=like) or [])
    offers = [fix for finding in findings for fix in finding.fixes] + (_tried(lambda: state.shortcuts) or [])
    return list({fix.id: fix for fix in offers}.values())


def _tried(step, *arguments, **options):
    try:
        return step(*arguments, **options)
    except ci.CheckpointError as error:
        if isinstance(error.__cause__, MemoryError):
            raise error.__cause__ from None
        return None
