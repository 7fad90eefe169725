"""When a folder may be said to load in Transformers, though only the model's class knows which tensors it wants.

That takes a model of the plain kind, of which the config explains every tensor and nothing usual is absent.
"""

from collections.abc import Iterator

from ...core.coverage import Coverage
from ...core.target import Target
from ...core.text import counted, listed
from ..contents import FolderContents
from ..declarations import has_class, release_of
from ..libraries import TRANSFORMERS
from ..slips import slips
from ..tokenizers import tokenizer
from ..wrappers import is_wrapped
from . import heads, ties
from .completeness import doubts
from .layers import counted_stacks, own_layers
from .layout import Layout, layout_of
from .widths import Measured, measure

_ADVICE = "like= compares the weights with a model of that class."
_MEANS = (
    "`from_pretrained`, by the class in `architectures`, finds each tensor that it needs, in its shape. The "
    "config explains the shape of every tensor, the layers are alike and as many as it says, and the embedding, norms "
    "and head are there. Each setting is of the kind that its class declares. The class is not run, so this does not "
    "rule out a `model_type` that an older release lacks, an optional tensor that is absent from every layer, or a "
    "wrong setting of the right kind that changes no shape."
)


def gaps(contents: FolderContents, target: Target) -> Iterator[str]:
    for model in contents.models:
        if model.library == "transformers" and not is_wrapped(model):
            yield from (f"{model.config_name}: {gap}" for gap in left_out(layout_of(model), target.version[0]))
            name = model.generation_name
            yield from (f"{name}: {slip}" for slip in slips(contents.document(name), "generation"))
    for name in contents.companions:
        if name.rpartition("/")[2] == tokenizer.CONFIG and isinstance(settings := contents.document(name), dict):
            yield from (f"{name}: {slip}" for slip in slips(settings, "tokenizer", settings.get("tokenizer_class")))


def left_out(layout: Layout, release: int) -> Iterator[str]:
    written_by = str(layout.config.get("transformers_version"))
    if release == 4 and written_by.startswith("5."):
        yield f"Transformers {written_by} saved it. Whether 4 has its class and reads its keys was not checked."
    if release == 4 and (pair := ties.stored_twice(layout)):
        yield f"4 takes {pair[0].name} for {pair[1].name} too. Only a diagnosis with values shows whether they differ."
    model_type = layout.config.get("model_type")
    yield from slips(layout.config, "config", model_type)
    if reason := _why_not_plain(layout):
        yield f"{reason}, so whether the weights are all that its class wants was not checked. {_ADVICE}"
        return
    measured = measure(layout)
    if names := _unexplained(layout, measured):
        yield (
            f"no naming convention gives the shape of {counted(len(names), 'tensor')} ({listed(names, 3)}), so "
            f"they were not checked. {_ADVICE}"
        )
    elif doubt := next(doubts(layout), None):
        yield f"{doubt}. Whether its class wants that was not checked. {_ADVICE}"
    if not has_class("config", model_type):
        yield f"{release_of('config')} has no model_type {model_type}. Whether yours has was not checked."


def _why_not_plain(layout: Layout) -> str:
    if not layout.architecture:
        return "architectures names no class"
    if not layout.is_conventional:
        return "its class may not follow the library's conventions"
    if layout.is_quantised:
        return "the weights are quantised"
    if layout.root.children:
        return f"it joins several models ({listed(child.path[-1] for child in layout.root.children)})"
    by_key = counted_stacks(layout)
    if not by_key or sum(len(stacks) for _, stacks in by_key) != len(layout.stacks):
        return "not all of its layers are counted by a known key"
    if any(len(own_layers(stack, size)) != size.value for size, stacks in by_key for stack in stacks):
        return "a list of layers has another length than the config says"
    return ""


def _unexplained(layout: Layout, measured: Measured) -> list[str]:
    widths = {group.value("hidden") for group in measured.groups}
    rows = {each.tensor.name: each.size.value for each in layout.tokens if each.size}
    if heads.CLASSIFIES.search(layout.architecture):
        rows |= {tensor.name: heads.label_count(layout)[0] for tensor in heads.classifier(layout)}
    if heads.ANSWERS.search(layout.architecture):
        rows |= dict.fromkeys(("qa_outputs.weight", "qa_outputs.bias"), heads.label_count(layout)[0])

    def fits(name: str) -> bool:
        count = rows.get(name)
        shapes = [(count,), (1, count)] if name.endswith("bias") else [(count, width) for width in widths]
        return len(widths) == 1 and layout.tensors[name].shape in shapes

    unconfirmed = [name for group in measured.groups for name in group.unconfirmed()]
    return list(dict.fromkeys([*(name for name in measured.unknown if not fits(name)), *unconfirmed]))


COVERAGE = Coverage(TRANSFORMERS, _MEANS, lambda contents: ["transformers-4", "transformers-5"], gaps)
