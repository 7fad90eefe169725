"""A sound safetensors file, and a program that expects something else of it."""

from collections.abc import Iterator

from ...core.findings import Finding
from ...core.rules import Question, Symptom, check
from ...core.text import listed, suggestion
from ...rules.set_metadata import set_metadata_fix
from .contents import SafetensorsContents

_FOR_TORCH_LOAD = (".ckpt", ".pt", ".pth", ".bin")


@check("pickle-suffix", "Programs pick their loader by the suffix, and torch.load does not read safetensors.")
def _detect_suffix(contents: SafetensorsContents, question: Question) -> Iterator[Finding]:
    if question.target and question.target.framework == "torch" and contents.name.endswith(_FOR_TORCH_LOAD):
        message = (
            f"{contents.name} is a safetensors file, but its suffix sends it to torch.load, which refuses it. Rename "
            "it to end in .safetensors, or convert it."
        )
        snippet = f"safetensors.torch.load_file({contents.name!r})\nckpt.export('converted.pt')\n"
        yield Finding("pickle-suffix", "error", message, (contents.name,), snippet=snippet)


@check(
    "no-metadata",
    "Older releases of Transformers and Accelerate look up the key format in the metadata, even if there is none.",
    Symptom(
        r"""metadata(?:\(\))?\.get\(["']format["'].{0,200}?'NoneType' object has no attribute 'get'""",
        """if metadata.get("format") == "pt": AttributeError: 'NoneType' object has no attribute 'get'""",
    ),
    Symptom(
        r"^AttributeError: 'NoneType' object has no attribute 'get'$",
        "AttributeError: 'NoneType' object has no attribute 'get'",
    ),
)
def _detect_no_metadata(contents: SafetensorsContents, question: Question) -> Iterator[Finding]:
    is_elsewhere = not question.error.startswith("AttributeError") and "metadata" not in question.error
    if question.reported and not is_elsewhere and (bare := [n for n, held in contents.shards.items() if held is None]):
        message = (
            f"The header of {listed(bare)} has no metadata, in which older releases of Transformers look up the key "
            "format. Set that to pt, or upgrade Transformers."
        )
        fix = set_metadata_fix.propose("Set the format to pt", key="format", value="pt")
        yield Finding("no-metadata", "error", message, tuple(bare), (fix,))


@check(
    "absent-tensor",
    "get_tensor takes a tensor's whole name, and looks in one file only.",
    Symptom(
        r"File does not contain tensor (?P<subject>\S+)", "SafetensorError: File does not contain tensor fc.weight"
    ),
)
def _detect_absent(contents: SafetensorsContents, question: Question) -> Iterator[Finding]:
    if not question.reported:
        return
    name = question.subject
    if name not in contents.by_name:
        message = f"{contents.name} has no tensor called {name}. {suggestion(name, contents.by_name)}"
        yield Finding("absent-tensor", "warning", message, (name,))
    elif contents.shard_set:
        shard = next(tensor.shard for tensor in contents.tensors if tensor.name == name)
        yield Finding("absent-tensor", "warning", f"{name} is in the shard {shard}. Open that one.", (name,))
