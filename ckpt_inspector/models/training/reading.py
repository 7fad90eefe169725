"""Reads the training state beside a model. What cannot be read is noted, and never hides the model."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import replace

from ...core.capabilities import ties_of
from ...core.dtypes import is_float
from ...core.errors import UnreadableError, UnsupportedError
from ...core.folder import Folder
from ...core.format import Format
from ...core.tensor import Shape
from ..model import Model
from .orders import orders_of
from .owners import candidates
from .state import PICKLES, StateFile, TrainingState


def read_state(
    folder: Folder, names: Collection[str], model: Model, format_of: Callable[[str], Format]
) -> TrainingState:
    files, unreadable = dict[str, StateFile](), dict[str, UnreadableError]()
    present = [name for name in PICKLES if name in names]
    folder.expect(present)
    for name in present:
        try:
            format = format_of(name)
            contents = format.read(folder, name, alone=True)
        except UnreadableError as error:
            unreadable[name] = error
        except RecursionError:
            unreadable[name] = UnsupportedError.variant(folder.path(name), "files that are nested this deeply")
        else:
            if contents.damage:
                unreadable[name] = contents.damage[0]
            else:
                files[name] = StateFile(format, contents)
    return _with_owners(TrainingState(files, unreadable), model)


def parameter_shapes(model: Model) -> dict[str, Shape]:
    """Of the tensors that may be parameters. Tied ones are one."""
    copies = {name for tie in ties_of(model.weights) for name in tie[1:]}
    weights = (t for t in model.weights.tensors if t.role == "weight" and t.name not in copies)
    return {t.name: t.shape for t in weights if t.shape is not None and is_float(t.dtype or "")}


def _with_owners(state: TrainingState, model: Model) -> TrainingState:
    if state.optimizer is None:
        return state
    named = {each.key: each.name or each.key for each in state.parameters}
    if _are_rows(named.values(), model):
        return replace(state, owners={key: frozenset([name]) for key, name in named.items()}, is_inferred=False)
    if model.weights.damage or model.weights.missing:  # a slot's owner may be what is lost
        return state
    groups = [{each.key: each.shape for each in group.parameters} for group in state.optimizer.groups]
    return replace(state, owners=candidates(groups, parameter_shapes(model), orders_of(model.config.get("model_type"))))


def _are_rows(names: Iterable[str], model: Model) -> bool:
    return all(name in model.weights.by_name and not name.isdecimal() for name in names)
