"""What a verdict on TVM's files rests on."""

from collections.abc import Iterator

from ...core.contents import Contents
from ...core.coverage import Coverage
from ...core.target import Target, format_version
from ...core.text import listed
from .blob import BlobTensor
from .cache import CacheContents
from .ir import TENSOR_NODE, IRContents
from .objects import ARRAYS, MAPS
from .params import ParamsContents
from .targets import FIRST_KNOWN_NEW, TVM
from .type_codes import CODES

# The nodes that have no fields, so that no release can want other ones.
_PLAIN_NODES = frozenset(
    {*ARRAYS, *MAPS, TENSOR_NODE, "", "runtime.String", "None", "int", "float", "bool"}
    | {"ffi.String", "ffi.Bytes", "ffi.Tensor"}
)
_CONSTANT_FIELDS = {"data", "span", "_checked_type_", "virtual_device_"}  # all that any release wants of one


def _usual(contents: Contents[BlobTensor]) -> tuple[str, ...]:
    if isinstance(contents, CacheContents):
        return ("tvm-0.27",)
    if isinstance(contents, ParamsContents) and contents.executor:
        return ("tvm-0.9", "tvm-0.16")  # later releases have no graph executor
    return ("tvm-0.8", "tvm-0.9", "tvm-0.16", "tvm-0.27")


def _gaps(contents: Contents[BlobTensor], target: Target) -> Iterator[str]:
    release = format_version(target.version[:2])
    if release not in TVM.versions:
        yield f"TVM {release} is not on record; {listed(TVM.versions, len(TVM.versions))} are."
    unknown = (t.name for t in contents.tensors if t.dtype and (t.dtype not in CODES["new"] or "complex" in t.dtype))
    if names := list(unknown):
        yield f"Whether {target} knows the element types of {listed(names)} was not checked."
    if isinstance(contents, CacheContents) and target.version < FIRST_KNOWN_NEW:
        yield f"What {target} demands of a tensor cache was not checked."
    if isinstance(contents, ParamsContents) and (graph := contents.executor):
        if not graph.is_compiled:
            yield f"{graph.name} is for NNVM's compiler, which none of these releases has. It was not checked."
        elif target.version >= FIRST_KNOWN_NEW:
            yield f"{target} has no graph executor to run {graph.name} with, so only the parameters were checked."
        elif contents.file is None:
            yield f"With no parameters beside {graph.name}, it was not checked whether any suit it."
    if isinstance(contents, IRContents) and (kinds := _foreign_nodes(contents, release)):
        yield f"Another release wrote {contents.name}. Whether {target} has the same {listed(kinds)} was not checked."


def _foreign_nodes(contents: IRContents, release: str) -> list[str]:
    """The node types whose fields may differ in this release."""
    if (contents.writer or "").startswith(f"{release}."):
        return []
    objects = contents.objects
    return sorted(
        {
            kind
            for node, kind in enumerate(objects.types)
            if kind not in _PLAIN_NODES
            and not (kind == "relay.Constant" and {*objects.fields(node)} >= _CONSTANT_FIELDS)
        }
    )


COVERAGE = Coverage(
    TVM,
    "`load_param_dict`, `load_json` or `load_tensor_cache` takes the file, and gives each tensor whole and in its "
    "type. Parameters also suit the graph beside them. The compiled library is not looked at.",
    _usual,
    _gaps,
)
