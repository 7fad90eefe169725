"""`dequantize` and `cast`, and the tensors that llama.cpp computes with only in float32."""

import re
from collections.abc import Iterator
from dataclasses import replace

from ....core.dtypes import is_float
from ....core.errors import FixRefusedError
from ....core.findings import Finding
from ....core.losses import Loss
from ....core.options import pick
from ....core.rules import Edit, Question, Symptom, check
from ....core.tensor import Encoded, Quantised, Tensor
from ....core.text import counted, format_bytes, listed
from ....rules import cast, dequantize
from ..contents import GgufContents
from ..demands import is_judged, is_model, is_recorded
from ..keys import Value

_FILE_TYPE = "general.file_type"
_FILE_TYPES = {"float32": 0, "float16": 1, "bfloat16": 32}
# Matrices that are not multiplied with, but added, scaled by or convolved.
_STAYS_FLOAT32 = re.compile(r"norm|\.bias$|ffn_gate_inp\.|position_embd|token_types|ssm_(?:a|d|conv1d)\b|conv|time_mix")
_NORM = re.compile(r"(?:output|blk\.\d+\.(?:attn|ffn))_norm\.(?:weight|bias)")


def _stays_float32(tensor: Tensor) -> bool:
    return len(tensor.shape or ()) < 2 or bool(_STAYS_FLOAT32.search(tensor.name))


@dequantize.dequantize_fix.with_edit(
    explanation="Stores the quantised tensors of a GGUF model as the plain numbers that they stand for: all, or those "
    "chosen.",
    suits=lambda contents: any(isinstance(tensor.data, Encoded) for tensor in contents.tensors),
)
def dequantize_fix(
    contents: GgufContents, *, names: list[str] | None = None, match: str | None = None, dtype: str | None = None
) -> Edit[GgufContents]:
    dtype = dtype or "float32"
    rows = [row for row in map(contents.tensor, pick(contents.tensors, names, match)) if isinstance(row.data, Encoded)]
    plain = {r.name: replace(r, dtype="float32", data=r.data.floats) for r in rows if isinstance(r.data, Quantised)}
    if undecoded := [f"{row.name} ({row.dtype})" for row in rows if row.name not in plain]:
        raise FixRefusedError(f"the blocks of {listed(undecoded)} cannot be decoded. Leave them out.")
    if not rows:
        return Edit(contents)
    narrowed = [row for row in plain.values() if dtype != "float32" and not _stays_float32(row)]
    losses = cast.effects(narrowed, dtype)[1]
    plain |= {row.name: cast.cast_tensor(row, dtype) for row in narrowed}
    before, after = (format_bytes(sum(row.nbytes or 0 for row in side)) for side in (rows, plain.values()))
    change = f"Dequantized {counted(len(rows), 'tensor')} to {dtype}: {after} in place of {before}."
    storage = Loss("storage", "The quantisation of {}.", plain)
    return _labelled(Edit(contents.with_values(plain), [change], [storage, *losses], cast.safety(losses)))


@cast.cast_fix.with_edit()
def cast_fix(
    contents: GgufContents, *, names: list[str] | None = None, match: str | None = None, dtype: str
) -> Edit[GgufContents]:
    if names is None and match is None and is_float(dtype):
        rows = cast.to_cast(contents, None, None, dtype)
        if not (names := [row.name for row in rows if dtype == "float32" or not _stays_float32(row)]):
            return Edit(contents)
    return _labelled(cast.cast_fix.edit(contents, names=names, match=match, dtype=dtype))


def _labelled(edit: Edit[GgufContents]) -> Edit[GgufContents]:
    """The key that names the type of the matrices follows, once they all have the same plain one."""
    contents = edit.contents
    codes = {_FILE_TYPES.get(tensor.dtype or "") for tensor in contents.tensors if not _stays_float32(tensor)}
    if not edit.changes or len(codes) != 1 or (code := codes.pop()) is None:
        return edit
    if contents.metadata.get(_FILE_TYPE, code) == code:
        return edit
    changes = [*edit.changes, f"Set {_FILE_TYPE} to {code}."]
    return replace(edit, contents=contents.with_key(_FILE_TYPE, Value("uint32", code)), changes=changes)


@check(
    "narrow-norms",
    "On the processor, llama.cpp scales by a norm's weights only if they are float32. It aborts on others.",
    Symptom(r"binary_op: unsupported types", "binary_op: unsupported types: dst: f32, src0: f32, src1: f16"),
)
def _detect_narrow_norms(contents: GgufContents, question: Question) -> Iterator[Finding]:
    if not (is_judged(contents, question) and is_model(contents) and is_recorded(contents.architecture)):
        return
    if names := [t.name for t in contents.tensors if t.dtype in ("float16", "bfloat16") and _NORM.fullmatch(t.name)]:
        message = (
            f"{contents.name} has {listed(names)} in 16 bits. On the processor, llama.cpp aborts at the first token "
            "unless they are float32."
        )
        fix = cast_fix.propose("Store them as float32", "", "review", names=names, dtype="float32")
        yield Finding("narrow-norms", "error", message, tuple(names), (fix,))
