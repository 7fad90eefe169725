"""An index against its shards, and `rebuild-index`, for every format that keeps a `ShardSet`."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import PurePath
from typing import Any

from ..core.contents import Contents, ReadOnlyContents, Salvage
from ..core.errors import FixRefusedError
from ..core.findings import Finding, Fix, Safety
from ..core.losses import Loss
from ..core.rules import Edit, Question, Symptom, check, remedy
from ..core.text import counted, listed
from .shard_index import ShardSet, shard_set_of

NO_SUCH_SHARD = Symptom(
    r"(?:No such file or directory|does not (?:appear to )?have a file named)\b.{0,1000}?"
    r"-\d{3,6}-of-\d+\.(?:\w+\.)?(?:safetensors|bin)",
    "FileNotFoundError: No such file or directory: model/model-00002-of-00003.safetensors",
)
DAMAGE_SYMPTOMS = (
    NO_SUCH_SHARD,
    Symptom(
        r"cloned a repository without having git-lfs installed",
        "OSError: You seem to have cloned a repository without having git-lfs installed. Please install git-lfs",
    ),
)


@remedy(
    "rebuild-index",
    "Rebuild the index",
    "Writes an index that lists what the shards hold. It refuses if a shard is missing or damaged.",
    "review",
    topic="Release and file",
)
def rebuild_index_fix(contents: Any) -> Edit:
    if (shards := shard_set_of(contents)) is None:
        return Edit(contents)
    if damage := shard_damage(contents):
        raise FixRefusedError(f"{damage[0]} A new index would pass off what is left as the whole model.")
    if shards.is_true:
        return Edit(contents)
    whole = contents.without(set(shards.unheld)) if shards.unheld else contents
    whole = replace(whole, name=shards.index_name, shard_set=shards.rebuilt(), damage=())
    changes = [
        f"Rebuilt {shards.index_name}, which now lists the {counted(len(whole.tensors), 'tensor')} of the shards."
    ]
    losses = [Loss("tensor", "The index's entries for {}, which no shard holds.", shards.unheld)]
    if shards.unheld:
        earlier = contents.salvage or Salvage((), ())
        cause = f"{shards.index_name} listed tensors that no shard held."
        whole = replace(whole, salvage=Salvage((*earlier.causes, cause), (*earlier.lost, *shards.unheld)))
    return Edit(whole, changes, losses if shards.unheld else (), _safety(shards))


def shard_damage(contents: Contents) -> list[str]:
    """What is wrong with the weights that no index can mend."""
    of_index = shards.damage if (shards := shard_set_of(contents)) else ()
    return [f"{PurePath(error.file).name}: {error.cause}" for error in contents.damage if error not in of_index]


def offers(contents: Contents) -> tuple[Fix, ...]:
    """`rebuild-index`, if it can be applied."""
    shards = shard_set_of(contents)
    if shards is None or isinstance(contents, ReadOnlyContents) or shard_damage(contents):
        return ()
    safety = _safety(shards)
    note = f"The model stays without {listed(shards.unheld)}." if safety == "lossy" else ""
    return (rebuild_index_fix.propose("", note, safety),)


def _safety(shards: ShardSet) -> Safety:
    if shards.unheld:
        return "lossy"
    # Shards that hold other tensors than the index lists may be those of another model.
    return "review" if shards.gone and shards.omitted else "safe"


def outdated(shards: ShardSet) -> str:
    """What to say of an index whose shards are `gone`."""
    return (
        f"The index {shards.index_name} is from another save: it names {listed(shards.gone)}, and none of "
        f"them is there. The folder has {listed(shards.unlisted)} instead."
    )


@check("absent-companion", "Shards belong with their index, such as model.safetensors.index.json.")
def _detect_absent(contents: Contents, question: Question) -> Iterator[Finding]:
    if (shards := shard_set_of(contents)) and shards.is_absent:
        message = (
            f"{shards.index_name} is absent, so the shards were found by their numbers. Loaders of a folder need it, "
            "and an export writes it."
        )
        yield Finding("absent-companion", "warning", message, (shards.index_name,), offers(contents))


@check("stale-index", "An index must name the shard of every tensor.", NO_SUCH_SHARD)
def _detect_stale(contents: Contents, question: Question) -> Iterator[Finding]:
    if (shards := shard_set_of(contents)) and shards.gone:
        yield Finding("stale-index", "error", outdated(shards), (shards.index_name,), offers(contents))
    elif shards and shards.misplaced:
        message = (
            f"{shards.index_name} omits {listed(shards.misplaced)}, or names the wrong shard. A loader that goes by "
            "the index, such as Transformers 4, takes them for missing. An export writes a true index."
        )
        yield Finding("stale-index", "warning", message, tuple(shards.misplaced), offers(contents))


CHECKS = (_detect_absent, _detect_stale)
