"""Other files that a library could load for a model, and whether they hold the same weights."""

from dataclasses import replace

from ...core.contents import Contents
from ...core.errors import FixRefusedError, UnreadableError
from ...core.folder import ListedFolder
from ...core.format import Format
from ...core.tensor import Tensor
from ...core.text import listed
from ...wire.shard_index import shard_set_of, whole_name
from .. import layout
from ..contents import FolderContents
from ..model import Model
from ..reading import format_of

_SAMPLED_TENSORS, _SAMPLED_BYTES = 64, 256


def rivals_of(contents: FolderContents, model: Model, variant: str) -> list[str]:
    """The companions that have a name of this model's weights in this variant, without its prefix."""
    names = (name.removeprefix(model.prefix) for name in contents.companions if name.startswith(model.prefix))
    return [name for name in names if layout.by_name(name) == (model.library, name, variant)]


def hidden_by(contents: FolderContents, model: Model) -> Contents | None:
    """The same weights cut otherwise, which the library never comes to: shards behind a file, or the reverse."""
    shards = shard_set_of(model.weights)
    if shards and (shards.is_absent or model.library != "diffusers"):
        return None  # then these weights are the hidden ones
    if layout.named_weights(model.config):
        return None  # the config makes the choice on purpose
    whole = whole_name(model.weights.name)
    names = [name for name in rivals_of(contents, model, model.variant) if whole_name(name) == whole]
    names = [name for name in names if (name == whole) == bool(shards)]
    if not names:
        return None
    try:
        _, hidden = read_companion(contents, model, max(names, key=lambda name: name.endswith(".json")))
    except UnreadableError:
        return None
    return hidden if any(tensor.stored for tensor in hidden.tensors) else None


def read_companion(contents: FolderContents, model: Model, name: str) -> tuple[Format, Contents]:
    folder = ListedFolder(".", contents.companions, model.prefix)
    format = format_of(contents.formats, folder, name)
    return format, format.read(folder, name)


def difference(ours: Contents, theirs: Contents) -> str:
    """What shows that two sets of weights differ, by their headers."""
    pairs = [(t, theirs.by_name[t.name]) for t in ours.tensors if t.name in theirs.by_name]
    if not pairs:
        return "they have no tensor's name in common"
    unlike = [a.name for a, b in pairs if a.stored and b.stored and a.shape != b.shape]
    return f"the shapes of {listed(unlike)} differ" if unlike else ""


def sampled_difference(ours: Contents, theirs: Contents) -> str:
    """The same by a few KiB of their values, since the headers of two saves seldom differ."""
    pairs = [(t, theirs.by_name[t.name]) for t in ours.tensors if t.name in theirs.by_name]
    pairs = [(a, b) for a, b in pairs if a.stored and b.stored and (a.dtype, a.shape) == (b.dtype, b.shape)]
    count = min(len(pairs), _SAMPLED_TENSORS)
    sampled = (pairs[n * len(pairs) // count] for n in range(count))
    return next((f"the values of {a.name} differ" for a, b in sampled if _sample(a) != _sample(b)), "")


def _sample(tensor: Tensor) -> bytes:
    values = tensor.dense()
    start = values.size // 2
    return values.read(start, min(_SAMPLED_BYTES, values.size - start))


def with_other_weights(contents: FolderContents, model: Model, name: str) -> tuple[FolderContents, list[str]]:
    """With the companion `name` as the model's weights, and the files that have to go for that."""
    try:
        format, weights = read_companion(contents, model, name)
    except UnreadableError as error:
        raise FixRefusedError(f"{model.prefix}{name}: {error.cause}") from None
    if weights.damage:
        raise FixRefusedError(f"{model.prefix}{name} is not whole: {weights.damage[0].cause}")
    rivals = rivals_of(contents, model, model.variant)
    gone = [n for n in (*model.weights.members, *rivals) if n not in weights.members]
    others = contents.without_companions({model.prefix + n for n in (*rivals, *weights.members)})
    if layout.named_weights(model.config):
        others = others.with_keys(model.config_name, {}, [("transformers_weights",)])
    return others.with_weights(model, weights, format), [model.prefix + n for n in gone]


def with_same_values(
    contents: FolderContents, model: Model, weights: Contents, format: Format | None = None
) -> FolderContents:
    """Only the files change, so other copies of the weights, such as an ONNX export, are as good as before."""
    return replace(contents.with_weights(model, weights, format), edited=contents.edited)
