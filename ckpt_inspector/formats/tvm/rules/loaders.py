"""What we read, and TVM's own loaders refuse."""

from collections.abc import Iterator

from ....core.contents import Contents
from ....core.findings import Finding
from ....core.rules import Question, Symptom, check
from ....core.text import listed
from ..blob import BlobTensor
from ..cache import INDEX_NAME, CacheContents
from ..ir import IRContents
from ..targets import CACHE_AFTER, FIRST_KNOWN_NEW

_DOCUMENT_KEYS = ("root", "nodes", "b64ndarrays", "attrs")
# TVM writes these into a cache, and cannot load them from it.
_NOT_FROM_CACHE = ("int4", "uint4", "float6_e2m3fn", "float6_e3m2fn", "complex64", "complex128")


@check(
    "tensor-header",
    "TVM loads a tensor only if it is marked as on the CPU, and has just the bytes that its shape takes.",
    Symptom(r"can only save as CPU tensor", "Invalid DLTensor device: can only save as CPU tensor"),
    Symptom(
        r"num_elems \* elem_bytes",
        "Check failed: (data_byte_size == num_elems * elem_bytes) is false: Invalid DLTensor file format",
    ),
    after=("altered-shard",),
)
def _detect_header(contents: Contents[BlobTensor], question: Question) -> Iterator[Finding]:
    refusals = {
        t.name: f"{t.name} {t.blob.refusal}" for t in contents.tensors if t.stored and t.blob and t.blob.refusal
    }
    if refusals:
        message = f"TVM refuses {contents.name}: {listed(refusals.values())}. A conversion writes new headers."
        snippet = "ckpt.export('tensors.params', format='tvm-params')\n"
        yield Finding("tensor-header", "error", message, tuple(refusals), snippet=snippet)


def _cache_refusals(cache: CacheContents) -> Iterator[str]:
    index, tensors = cache.indexes[cache.name], iter(cache.tensors)
    if cache.name.startswith("ndarray-cache") and not cache.has_new_name:
        yield f"it looks for {INDEX_NAME} in the folder, so copy the index to that name"
    if "metadata" not in index:
        yield 'the index has no "metadata"'
    for shard in index["records"]:
        path = shard["dataPath"]
        if shard.get("format") != "raw-shard":
            yield f"{path} is not marked as a raw-shard"
        if path in cache.shards and cache.shards[path].size > shard["nbytes"]:
            yield f"{path} is longer than the index says"
        for record, tensor in zip(shard["records"], tensors, strict=False):
            is_narrowed = record.get("format") == "f32-to-bf16" and tensor.dtype == "float32"
            if "format" not in record:
                yield f'{tensor.name} has no "format"'
            elif tensor.dtype in _NOT_FROM_CACHE:
                yield f"it cannot load {tensor.dtype} from a cache"
            elif tensor.nbytes is not None and record["nbytes"] * (2 if is_narrowed else 1) != tensor.nbytes:
                yield f"{tensor.name} has another number of bytes than its shape takes"


@check(
    "cache-loader",
    "load_tensor_cache wants tensor-cache.json, and shards and records of exactly the sizes that it gives.",
    Symptom(
        r"No such file or directory: '[^']*tensor-cache\.json'",
        "FileNotFoundError: [Errno 2] No such file or directory: 'model/tensor-cache.json'",
        ("tvm-0.27",),
    ),
)
def _detect_cache(contents: Contents[BlobTensor], question: Question) -> Iterator[Finding]:
    if not isinstance(contents, CacheContents) or (target := question.target) is None:
        return
    if target.version[:2] <= CACHE_AFTER:
        message = f"{contents.name} is a tensor cache, which {target} has no loader for. Convert it to tvm-params."
        yield Finding("cache-loader", "error", message, (contents.name,))
    elif target.version >= FIRST_KNOWN_NEW and (refusals := dict.fromkeys(_cache_refusals(contents))):
        message = f"The loader of {target} refuses {contents.name}: {'; '.join(list(refusals)[:4])}."
        yield Finding("cache-loader", "error", message, (contents.name,))


@check(
    "json-spelling",
    "TVM up to 0.16 reads only plain UTF-8, with no \\u escapes, no foreign keys, and every field in quotes.",
)
def _detect_spelling(contents: Contents[BlobTensor], question: Question) -> Iterator[Finding]:
    if not isinstance(contents, IRContents) or contents.objects.is_ffi or question.target is None:
        return
    document, objects = contents.document, contents.objects
    refusals = [f"{document.misspelling} (which an export does not write)"] if document.misspelling else []
    refusals += [f"the key {key!r}" for key in document.data if key not in _DOCUMENT_KEYS]
    if any(not isinstance(value, str) for node in range(len(objects.nodes)) for value in objects.fields(node).values()):
        refusals.append("a field that is not in quotes")
    if refusals:
        message = f"{contents.name} is valid JSON, but TVM's reader refuses it. It has {listed(refusals)}."
        yield Finding("json-spelling", "error", message, (contents.name,))
