"""A Diffusers model's config against its weights."""

import json
from collections.abc import Iterator

from ...core.findings import Finding
from ...core.rules import Question, Symptom, check
from ...core.text import counted, listed
from ..contents import FolderContents
from ..diffusers.matching import can_match, disagreements
from ..diffusers.parts import absent_parts
from ..diffusers.readings import Reading, is_comparable
from ..diffusers.weights import weights_of
from .match_config import match_config

_UNLOADED = (
    Symptom(
        r"were not initialized from the model checkpoint at .{0,500}? and are newly initialized:",
        "Some weights of UNet2DModel were not initialized from the model checkpoint at out and are newly "
        "initialized: ['conv_out.bias']",
    ),
    Symptom(r"Cannot copy out of meta tensor; no data", "Cannot copy out of meta tensor; no data!"),
    Symptom(
        r"because the following keys are missing",
        "ValueError: Cannot load <class 'UNet2DModel'> from out because the following keys are missing: conv_out.bias",
    ),
)


@check(
    "diffusers-config",
    "A Diffusers model is built from its config.json, which does not describe these weights. A wrong shape stops the "
    "loader. It only warns of a layer that the config leaves out, or that the weights lack.",
    Symptom(
        r"Cannot load .{0,500}?because (\S+ expected shape|it has shape)",
        "ValueError: Cannot load out because conv_in.weight expected shape torch.Size([320, 4, 3, 3]), but got "
        "torch.Size([320, 8, 3, 3]).",
    ),
    Symptom(
        r"size mismatch for \S+: copying a param with shape",
        "size mismatch for conv_in.weight: copying a param with shape torch.Size([320, 8, 3, 3]) from checkpoint",
    ),
    Symptom(
        r"were not used when initializing \w+:",
        "Some weights of the model checkpoint at out were not used when initializing UNet2DModel: ['mid_block.a']",
    ),
    *_UNLOADED,
)
def _detect_config(contents: FolderContents, question: Question) -> Iterator[Finding]:
    for model in contents.models:
        if found := disagreements(model):
            fixes = (match_config.propose(),) if can_match(found) else ()
            advice = "Apply match-config if the weights are right" if fixes else "Put back the config of these weights"
            said = "; ".join(_wording(each, model.prefix) for each in found)
            message = f"{model.config_name} does not describe its weights: {said}. {advice}."
            tensors = (name for each in found if (name := model.prefix + each.source) in contents.by_name)
            yield Finding("diffusers-config", "error", message, (model.config_name, *dict.fromkeys(tensors)), fixes)


def _wording(reading: Reading, prefix: str) -> str:
    found = f"has {reading.wording}" if reading.wording else f"makes it {json.dumps(reading.value)}"
    source = prefix + reading.source
    if reading.found is None and not reading.wording:
        return f"{reading.key} is {json.dumps(reading.said)}, and there is no {source}"
    return f"{reading.key} is {json.dumps(reading.said)}, and {source} {found}"


@check(
    "diffusers-weights-absent",
    "A block of a Diffusers model lacks some of its tensors. The loader only warns, and leaves them without values.",
    *_UNLOADED,
)
def _detect_absent(contents: FolderContents, question: Question) -> Iterator[Finding]:
    for model in contents.models:
        is_plain = not {"quantization_config", "auto_map"} & model.config.keys()
        if is_comparable(model) and is_plain and (parts := absent_parts(weights_of(model))):
            names = tuple(model.prefix + part for part in parts)
            message = (
                f"{model.prefix}{model.weights.name} lacks {counted(len(names), 'part')} that such blocks always have: "
                f"{listed(names)}. Diffusers only warns, and leaves them without values. Save or download it again."
            )
            yield Finding("diffusers-weights-absent", "error", message, names)
