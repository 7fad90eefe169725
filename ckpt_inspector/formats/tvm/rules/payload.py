"""Ways of storing tensors in JSON that the target cannot read, and `tvm-payload`."""

from collections.abc import Iterator
from typing import Annotated, Any

from ....core.contents import Contents
from ....core.errors import FixRefusedError
from ....core.findings import Finding, Severity
from ....core.options import Help
from ....core.rules import Edit, Question, Symptom, check, remedy
from ....core.text import counted, listed
from ..blob import BlobTensor
from ..ir import LISTED, TENSOR_NODE, IRContents, payload
from ..objects import CONSTANTS
from ..params import CONVERTER
from ..targets import FIRST_KNOWN_NEW, LAST_KNOWN_OLD, RELAX_AND_FLOAT8_SINCE, TENSOR_NODES_SINCE

# A missing field fails the load and a spare one is ignored, so this has those of 0.8 and of 0.9.
_CONSTANT_FIELDS = {"_checked_type_": "0", "span": "0", "virtual_device_": "0"}
_CONVERSION = f"ckpt.export('tensors.params', format={CONVERTER.name!r})\n"


@remedy(
    "tvm-payload",
    "Change how tensors are stored",
    "Moves the tensors of a saved Array or Map between relay.Constant nodes with b64ndarrays, which every old TVM "
    "reads, and runtime.NDArray nodes that hold their own bytes.",
    "safe",
    topic="Release and file",
)
def tvm_payload_fix(
    contents: Contents[BlobTensor],
    *,
    to: Annotated[str, Help("The mechanism.", (LISTED, "repr_bytes"), label="Store as")],
) -> Edit[Contents[BlobTensor]]:
    if not isinstance(contents, IRContents) or contents.objects.is_ffi:
        raise FixRefusedError("only the reflection JSON of TVM 0.16 and earlier has these two mechanisms.")
    moving = [
        (t, p) for t, p in zip(contents.tensors, contents.places, strict=True) if (p.entry is None) == (to == LISTED)
    ]
    if not moving:
        return Edit(contents)
    if incomplete := [tensor.name for tensor, _ in moving if not tensor.stored]:
        raise FixRefusedError(f"the values of {listed(incomplete)} are not in the file. Apply fill-missing first.")
    objects, contained = contents.objects, contents.objects.contained()
    kinds = {TENSOR_NODE} if to == LISTED else CONSTANTS
    owned = {objects.field(node, "data") for node, kind in enumerate(objects.types) if kind == "tir.AllocateConst"}
    free = set(contained) - owned
    if any(kind in kinds and node not in free for node, kind in enumerate(objects.types)):
        raise FixRefusedError("its tensors are part of an IR expression, which needs them as they are.")
    edited = _as_constants(contents) if to == LISTED else _as_tensor_nodes(contents, contained)
    form = "relay.Constant nodes, with their data in b64ndarrays" if to == LISTED else "runtime.NDArray nodes"
    return Edit(edited, [f"Stored {counted(len(moving), 'tensor')} as {form}."])


def _as_constants(contents: IRContents) -> IRContents:
    nodes, entries = list(contents.objects.nodes), list(contents.document.data.get(LISTED, ()))
    for place in contents.places:
        if place.entry is None and place.node is not None:
            nodes[place.node] = {"type_key": "relay.Constant", "attrs": _CONSTANT_FIELDS | {"data": str(len(entries))}}
            entries.append(payload(place, contents.document, contents.objects))
    return contents.edited(nodes=nodes, b64ndarrays=entries)


def _as_tensor_nodes(contents: IRContents, contained: list[int]) -> IRContents:
    """TVM builds unreachable nodes too, so the constants' types have to go, and the rest is renumbered."""
    objects, entries = contents.objects, contents.document.data[LISTED]
    if any(place.node is None for place in contents.places):
        raise FixRefusedError(f"an entry of {LISTED} belongs to a node that is no known constant.")
    moved = {old: new for new, old in enumerate(sorted({0, *contained}))}
    nodes: list[dict[str, Any]] = []
    for old in moved:
        node, fields = objects.nodes[old], objects.fields(old)
        if objects.types[old] in CONSTANTS:
            node = {"type_key": TENSOR_NODE, "repr_str": entries[int(fields["data"])]}
        elif fields and not (objects.types[old] in ("IntImm", "FloatImm") and fields.get("span", "0") == "0"):
            # Its fields mix node indices with plain numbers, so they cannot be renumbered.
            raise FixRefusedError(f"it also holds a {objects.types[old]}, and not only tensors, strings and numbers.")
        elif "data" in node:
            node = node | {"data": [moved[item] for item in objects.items(old)]}
        nodes.append(node)
    return contents.edited(root=moved[objects.root], nodes=nodes, b64ndarrays=[])


def _finding(contents: IRContents, message: str, to: str, subjects: tuple[str, ...]) -> Finding:
    try:
        if tvm_payload_fix.edit(contents, to=to).changes:
            return Finding(
                "payload-mechanism",
                "error",
                message,
                subjects,
                (tvm_payload_fix.propose(f"Store them as {to}", to=to),),
            )
    except FixRefusedError as refusal:
        message += f" That cannot be changed: {refusal}"
    return Finding("payload-mechanism", "error", message, subjects, snippet=_CONVERSION)


@check(
    "payload-mechanism",
    "TVM 0.8 reads tensors only from b64ndarrays, and a TVM without Relax cannot build Relax's constants.",
    Symptom(
        r"runtime\.NDArray is not registered",
        "TypeError: runtime.NDArray is not registered via TVM_REGISTER_NODE_TYPE",
        ("tvm-0.8",),
    ),
    Symptom(r"Cannot find type relax\.", "Cannot find type relax.expr.Constant", ("tvm-0.9",)),
    after=("json-spelling",),
)
def _detect_mechanism(contents: Contents[BlobTensor], question: Question) -> Iterator[Finding]:
    target = question.target
    if not isinstance(contents, IRContents) or contents.objects.is_ffi or target is None:
        return
    types, pairs = contents.objects.types, list(zip(contents.tensors, contents.places, strict=True))
    if target.version < TENSOR_NODES_SINCE and TENSOR_NODE in types:
        names = tuple(tensor.name for tensor, place in pairs if place.entry is None)
        message = f"{contents.name} stores {listed(names)} as {TENSOR_NODE} nodes, which TVM cannot build before 0.9."
        yield _finding(contents, message, LISTED, names)
    relax = sorted({kind for kind in types if kind.startswith("relax.")})
    if target.version < RELAX_AND_FLOAT8_SINCE and relax:
        message = f"{contents.name} has Relax objects ({listed(relax)}), and {target} has no Relax."
        yield _finding(contents, message, "repr_bytes", tuple(t.name for t, place in pairs if place.entry is not None))


@check(
    "json-dialect",
    "TVM replaced its reflection JSON with the ffi JSON graph, and neither side reads the other's. A .params "
    "works in both.",
    Symptom(r"Legacy json graph format detected", "ValueError: Legacy json graph format detected", ("tvm-0.27",)),
    Symptom(r"Unknown field root_index", "JSONReader: Unknown field root_index", ("tvm-0.9",)),
)
def _detect_dialect(contents: Contents[BlobTensor], question: Question) -> Iterator[Finding]:
    target = question.target
    if not isinstance(contents, IRContents) or target is None:
        return
    is_old, is_new = target.version[:2] <= LAST_KNOWN_OLD, target.version >= FIRST_KNOWN_NEW
    if not (is_new if contents.objects.is_ffi else is_old):
        dialect = (
            "the ffi JSON graph of TVM 0.25 and later"
            if contents.objects.is_ffi
            else "the JSON of TVM 0.16 and earlier"
        )
        verdict = (
            "cannot load. Its tensors can be converted to a .params" if is_old or is_new else "was not checked with"
        )
        message = f"{contents.name} is {dialect}, which {target} {verdict}."
        severity: Severity = "error" if is_old or is_new else "warning"
        yield Finding("json-dialect", severity, message, (contents.name,), (), _CONVERSION)
