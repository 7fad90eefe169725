"""The variables of a Keras model or a `tf.Module`, under the names that a checkpoint has to have for them.

Those depend on the kind of checkpoint: only some kinds are restored by a variable's own name.
"""

import re
from collections import Counter, deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from ..core.capabilities import SavedObject, saved_objects_of
from ..core.contents import Contents, unique_names
from ..core.errors import OptionError

Variables = dict[str, Any]

_VALUE = "/.ATTRIBUTES/VARIABLE_VALUE"
_WORD_START = re.compile(r"(?<=.)(?=[A-Z][a-z])|(?<=[a-z])(?=[A-Z])")
# Where Keras lists the layers a second time, for its own use.
_BOOKKEEPING = ("_layers", "operations", "_operations", "_functional", "_torch_params")


def is_keras(model: object) -> bool:
    return hasattr(type(model), "weights") and hasattr(type(model), "count_params")


def is_trackable(model: object) -> bool:
    return hasattr(type(model), "_trackable_children")


def keras_variables(model: Any, checkpoint: Contents) -> Variables:
    if not model.built or not model.weights:
        raise OptionError(f"the {type(model).__name__} has no weights yet. Build it, or call it once.")
    if objects := saved_objects_of(checkpoint):
        # Keras 3 can hide the layers in a list from TensorFlow. Then only an optimizer's list leads to their weights.
        trained = {f"_trainable_variables/{at}{_VALUE}": each for at, each in enumerate(model.trainable_weights)}
        keys = {id(trained[end]): each.key for each in objects if (end := each.key.partition("/")[2]) in trained}
        keys |= {id(each): key for key, each in _by_objects(model, objects).items()}
        return {keys.get(id(each), name): each for name, each in _by_own_names(model.weights).items()}
    if any("/vars/" in f"/{name}" for name in checkpoint.by_name):
        return dict(_by_structure(model, "", set()))
    return _by_position(model, checkpoint) or _by_own_names(model.weights)


def module_variables(module: object, checkpoint: Contents) -> Variables:
    objects = saved_objects_of(checkpoint)
    if not (variables := _by_objects(module, objects)):
        raise OptionError(f"the {type(module).__name__} has no variables yet. Call it once.")
    named = _by_own_names(list(variables.values()))
    is_by_name = not objects and any(name in checkpoint.by_name or f"{name}:0" in checkpoint.by_name for name in named)
    return named if is_by_name else variables


def _by_own_names(variables: Sequence[Any]) -> Variables:
    names = (str(getattr(variable, "path", variable.name)).removesuffix(":0") for variable in variables)
    return dict(zip(unique_names(names), variables, strict=True))


def _by_objects(model: object, saved: Sequence[SavedObject]) -> Variables:
    """`tf.train.Checkpoint` follows the same attributes on both sides. The model may be its root, or one of them."""
    starts = {"": 0} | {f"{name}/": number for name, number in saved[0].children.items()} if saved else {"": 0}
    children: dict[int, Mapping[str, Any]] = {}  # held here, since some are made anew at each call
    tried = [dict(_walked(model, home, saved, start, children)) for home, start in starts.items()]
    keys = {each.key for each in saved}
    return max(tried, key=lambda variables: len(keys & variables.keys()))


def _walked(
    model: object, home: str, saved: Sequence[SavedObject], start: int, children: dict[int, Mapping[str, Any]]
) -> Iterator[tuple[str, Any]]:
    """Each variable with its key, or else with the key that its shortest path would give it."""
    pending = deque[tuple[Any, str, SavedObject | None]]([(model, home, saved[start] if saved else None)])
    seen, found = set[tuple[int, bool]](), dict[int, tuple[str, Any]]()
    while pending:
        item, path, twin = pending.popleft()
        if hasattr(type(item), "assign"):
            if twin and twin.key:
                found[id(item)] = twin.key, item
            found.setdefault(id(item), (path.removesuffix("/") + _VALUE, item))
        elif is_trackable(item) and (id(item), bool(twin)) not in seen:
            seen.add((id(item), bool(twin)))
            if id(item) not in children:
                children[id(item)] = item._trackable_children()
            for name, child in children[id(item)].items():
                if not hasattr(type(child), "apply_gradients"):  # an optimizer
                    number = twin.children.get(name) if twin else None
                    step = name.replace(".", "..").replace("/", ".S")
                    pending.append((child, f"{path}{step}/", None if number is None else saved[number]))
    yield from found.values()


def _by_structure(layer: Any, home: str, seen: set[int]) -> Iterator[tuple[str, Any]]:
    """As in `.keras` and `.weights.h5`: a layer goes by its attribute, or in a list by its class."""
    if id(layer) in seen:
        return
    seen.add(id(layer))
    held = vars(layer)
    lists = ("_trainable_variables", "_non_trainable_variables", "_trainable_weights", "_non_trainable_weights")
    own = [each for name in lists for each in held.get(name, ()) if not each.name.startswith("lora_")]
    yield from ((f"{home}vars/{position}", variable) for position, variable in enumerate(own))
    attributes = dict(_attributes(layer))
    is_listed_first = any(kind.__name__ in ("Sequential", "Functional") for kind in type(layer).__mro__)
    for name in sorted(attributes, key=lambda n: (not (is_listed_first and n == "layers"), n.startswith("_"), n)):
        yield from _in_attribute(attributes[name], f"{home}{name}/", seen)


def _attributes(layer: object) -> Iterator[tuple[str, Any]]:
    """With the properties, but without what every layer has."""
    base = [kind for kind in type(layer).__mro__ if "count_params" in vars(kind)][-1]
    for name in set(dir(layer)) - {*dir(base), *_BOOKKEEPING}:
        if not name.startswith(("__", "_self_")):
            with suppress(Exception):  # Keras, too, passes over a property that fails
                yield name, getattr(layer, name)


def _in_attribute(value: Any, home: str, seen: set[int]) -> Iterator[tuple[str, Any]]:
    if is_keras(value):
        yield from _by_structure(value, home, seen)
    elif isinstance(value, list | tuple | dict) and id(value) not in seen:
        seen.add(id(value))
        counts = Counter[str]()
        for item in value.values() if isinstance(value, dict) else value:
            name = _WORD_START.sub("_", type(item).__name__).lower() if is_keras(item) else "container"
            if is_keras(item) or isinstance(item, list | tuple | dict):
                yield from _in_attribute(
                    item, f"{home}{name}_{counts[name]}/" if counts[name] else f"{home}{name}/", seen
                )
                counts[name] += 1


def _by_position(model: Any, checkpoint: Contents) -> Variables | None:
    """The older HDF5 files are loaded in the order of the layers with weights, whatever those are called."""
    about: dict[str, Any] = {part.name: part.value for part in checkpoint.parts() if part.kind == "metadata"}
    home = "model_weights/" if "*/layer_names" in about else ""
    names = about["*/layer_names"].get("model_weights") if home else about.get("layer_names")
    if not isinstance(names, list) or "*/weight_names" not in about:
        return None
    groups = (f"{home}{name}" for name in (*names, "top_level_model_weights"))
    stored = [[f"{group}/{name}" for name in about["*/weight_names"].get(group, ())] for group in groups]
    layers = [[*layer.trainable_weights, *layer.non_trainable_weights] for layer in getattr(model, "layers", ())]
    inner = {id(weight) for layer in layers for weight in layer}
    layers.append([weight for weight in model.weights if id(weight) not in inner])
    stored, layers = list(filter(None, stored)), list(filter(None, layers))
    if list(map(len, stored)) != list(map(len, layers)):
        return None
    return {
        name: each for group, layer in zip(stored, layers, strict=True) for name, each in zip(group, layer, strict=True)
    }
