"""A file as one version of Keras needs it, with all that had to change."""

from collections.abc import Sequence
from dataclasses import dataclass
from weakref import WeakKeyDictionary

from ....core.errors import FixRefusedError
from ....core.losses import Loss
from ..contents import KerasContents
from ..layers.outcome import Version
from ..layers.vocabularies import vocabulary_refusals
from .differences import Difference, Notes, sentences
from .models import Walk
from .names import names_without_slashes
from .optimizer_state import with_carried_state
from .training import carried_training, optimizer_of
from .weights import keeps_order, with_carried_weights

# The releases whose arguments were recorded, and against which the results were tried.
STAMPS = {"2": "2.15.0", "3": "3.16.0"}


@dataclass(frozen=True)
class Port:
    """`contents` are of no use if `notes` has refusals, and None if nothing has to change."""

    contents: KerasContents | None
    notes: Notes
    losses: Sequence[Loss] = ()
    carried: Sequence[str] = ()  # rows that are gone, and whose values are in others or in the configuration


_known = WeakKeyDictionary[KerasContents, dict[Version, Port]]()  # several checks and the fix ask for the same


def written_by(contents: KerasContents) -> Version | None:
    return "2" if contents.version.startswith("2.") else "3" if contents.version.startswith("3.") else None


def port(contents: KerasContents, to: Version) -> Port:
    """Raises FixRefusedError for a file that cannot be judged at all."""
    known = _known.setdefault(contents, {})
    if to not in known:
        if contents.config is None:
            raise FixRefusedError(
                "it holds only weights, and no layers. Build the model in code and call load_weights."
            )
        if not (written := written_by(contents)):
            raise FixRefusedError(f"it was written by Keras {contents.version or '?'}, and only 2 and 3 are known.")
        try:
            known[to] = _port(contents, Notes(written, to, contents.is_archive))
        except (LookupError, TypeError, ValueError, AttributeError, RecursionError) as error:
            # The configuration is any JSON, and the walk takes it for what Keras writes.
            raise FixRefusedError(f"its configuration is unlike those that Keras writes ({error!r}).") from error
    return known[to]


def _port(contents: KerasContents, notes: Notes) -> Port:
    renames = names_without_slashes(contents.config) if notes.crosses and notes.to == "3" else {}
    config = Walk(notes, renames).whole(contents.config)
    if notes.crosses:
        notes.refusals += (Difference(*each) for each in vocabulary_refusals(contents.assets))
    stored = contents.training_config
    compiled = carried_training(stored, renames, notes) if stored else None
    if not notes.crosses or notes.refusals:
        return Port(contents.with_config(config) if notes.changes and not notes.refusals else None, notes)
    edited = with_carried_weights(contents, config, renames, notes)
    edited = edited.with_config(config).with_training_config(compiled).with_version(STAMPS[notes.to])
    altered = (each for each in notes.changes if each.change.alters_training)
    losses = [Loss("behaviour", "Further training differs: {}.", [text]) for text in sentences(altered)]
    if any(tensor.role == "optimizer" for tensor in edited.tensors):
        old, new = optimizer_of(stored), optimizer_of(compiled or {})
        follows = isinstance(old, dict) and keeps_order(contents.layers, config, renames)
        if not (carried := follows and with_carried_state(edited, old, new, notes.to)):
            losses.append(
                Loss(
                    "behaviour", f"The optimizer starts afresh: Keras {notes.to} cannot take its state from this file."
                )
            )
            return Port(edited.without_optimizer_state(), notes, losses)
        return Port(carried, notes, losses, [row.name for row in contents.tensors if row.role == "optimizer"])
    return Port(edited, notes, losses)
