"""Carries one layer's class and arguments to the other version of Keras."""

from typing import Any

from .activations import carry_function, is_hard_sigmoid_of_2
from .arguments import fit_arguments
from .draft import Draft, serialized
from .outcome import Carried, Change, Entry, Version
from .peculiarities import apply_peculiarities, avoid_old_loader
from .releases import arguments_of, other, own_name

MODELS = ("Functional", "Sequential", "Model")
_FORMER_LAYERS = ("BatchNormalizationV1", "BatchNormalizationV2", "SyncBatchNormalization")
_INNER_LAYERS = ("layer", "backward_layer", "cell", "cells")
_ACTIVATIONS = ("activation", "recurrent_activation")
_MODULES = {"schedules": "keras.optimizers.schedules"}
_MOST_NESTING = 16


def is_built_in(class_name: str, version: Version) -> bool:
    """Whether that version has a layer of this class."""
    is_former = version == "2" and class_name in _FORMER_LAYERS
    return is_former or arguments_of("layers", own_name("layers", class_name, version), version) is not None


def carry_layer(entry: Entry, *, to: Version, archive: bool) -> Carried:
    """A layer that the other version wrote, as `to` has to read it from a .keras `archive` or from HDF5.

    Sets `class_name`, `config`, `module` and `registered_name`, of the cells and layers inside too, and leaves it to
    the first call to build them. Names, inbound nodes and `batch_input_shape` stay as they are, and so does a model
    inside a wrapper.
    """
    return _carry_layer(entry, to, archive, depth=0)


def mend_layer(entry: Entry) -> Carried:
    """A layer that Keras 3 wrote to HDF5, as Keras 3 has to read it. It misreads a few of its own."""
    if "module" in entry or _unreadable(entry) or not is_built_in(entry["class_name"], "3"):
        return Carried(entry)
    draft = Draft(entry["class_name"], dict(entry["config"]), "3", archive=False, has_module=False)
    avoid_old_loader(draft)
    mended = entry | serialized("keras.layers", draft.class_name, draft.config)
    return Carried(mended if draft.has_module else entry, tuple(draft.changes))


def carry_object(entry: Entry, kind: str, *, to: Version, archive: bool) -> Carried:
    """The same for one of the `kind` "initializers", "losses", "metrics", "optimizers", "schedules" and so on."""
    if refusal := _unreadable(entry):
        return refusal
    name = own_name(kind, entry["class_name"], other(to))
    if _is_users(entry) or arguments_of(kind, name, to) is None:
        return Carried(entry, refusals=(Change("class_name", f"is of the class {name}, which Keras {to} lacks"),))
    draft = Draft(name, dict(entry["config"]), to, archive)
    if kind == "losses":
        _fit_loss(draft)
    fit_arguments(draft, kind)
    carried = serialized(_MODULES.get(kind, f"keras.{kind}"), name, draft.config)
    return Carried(carried, tuple(draft.changes), tuple(draft.refusals))


def _carry_layer(entry: Entry, to: Version, archive: bool, depth: int) -> Carried:
    if refusal := _unreadable(entry, depth):
        return refusal
    name = own_name("layers", entry["class_name"], other(to))
    if name == "Lambda" or _is_users(entry) or not is_built_in(name, other(to)):
        return Carried(entry, refusals=(Change("class_name", f"is a {name}, whose code Keras {to} does not have"),))
    has_module = archive or depth > 0 or "module" in entry
    draft = Draft(name, dict(entry["config"]), to, archive, has_module, entry.get("build_config"))
    if depth and "module" not in entry and to == "3":
        draft.note("module", "names no `module`, without which Keras 3 cannot find the class")
    apply_peculiarities(draft)
    avoid_old_loader(draft)
    if arguments_of("layers", draft.class_name, to) is None:
        return Carried(entry, refusals=(Change("class_name", f"is a {name}, which Keras {to} lacks"),))
    fit_arguments(draft, "layers")
    for key, value in draft.config.items():
        draft.config[key] = _carry_value(draft, key, value, depth)
    rest = {key: value for key, value in entry.items() if key not in ("build_config", "shared_object_id")}
    carried = serialized("keras.layers", draft.class_name, draft.config)
    own = carried if draft.has_module else {"class_name": draft.class_name, "config": draft.config}
    return Carried(rest | own, tuple(draft.changes), tuple(draft.refusals))


def _carry_value(draft: Draft, key: str, value: Any, depth: int) -> Any:
    """An argument that is itself a layer, a function or another object of Keras."""
    if key in _ACTIVATIONS:
        match value:
            case str(name) | {"class_name": "function", "module": "builtins", "config": str(name)}:
                return carry_function(draft, key, name)
            case _ if draft.to == "2" and is_hard_sigmoid_of_2(value):
                return "hard_sigmoid"
    if key == "cells" and isinstance(value, list):
        return [_carry_value(draft, "cell", each, depth) for each in value]
    if not isinstance(value, dict) or "class_name" not in value or key == "dtype":
        return value
    if key in _INNER_LAYERS + _ACTIVATIONS:
        if value["class_name"] in MODELS and key not in _ACTIVATIONS:
            return value
        if key in _ACTIVATIONS and draft.to == "2" and not str(value["class_name"]).endswith(("LU", "Softmax")):
            draft.refuse(key, f"has as `{key}` a {value['class_name']}, which Keras 2 does not take for one")
            return value
        if key in _ACTIVATIONS and draft.to == "3" and value["class_name"] == "PReLU":
            draft.refuse(key, f"has as `{key}` a PReLU, whose weights Keras 3 does not load there")
        return draft.adopt(key, _carry_layer(value, draft.to, draft.archive, depth + 1))
    if key.endswith(("_initializer", "_regularizer", "_constraint")):
        return _carry_training_aid(draft, key, value)
    if value["class_name"] not in ("__tuple__", "__numpy__", "__tensor__"):
        draft.refuse(key, f"has as `{key}` a {value['class_name']}, whose code Keras {draft.to} does not have")
    return value


def _carry_training_aid(draft: Draft, key: str, value: Entry) -> Any:
    """An initializer, regularizer or constraint. No output depends on one, so it may be left out."""
    kind = f"{key.rpartition('_')[2]}s"
    carried = carry_object(value, kind, to=draft.to, archive=draft.archive)
    if not carried.refusals:
        return draft.adopt(key, carried)
    text = f"has as `{key}` a {value['class_name']}, which Keras {draft.to} lacks"
    draft.note(key, text, alters_training=kind != "initializers")  # the stored weights replace the initial ones
    return "zeros" if kind == "initializers" else None


def _fit_loss(draft: Draft) -> None:
    if "fn" in draft.config:
        del draft.config["fn"]
        draft.note("fn", f"stores `fn`, which Keras {draft.to} refuses")
    reduction = draft.config.setdefault("reduction", "sum_over_batch_size")
    if reduction in ("auto", "mean", "mean_with_sample_weight"):
        draft.config["reduction"] = "sum_over_batch_size"
        text = f"has the reduction '{reduction}', which Keras {draft.to} refuses"
        draft.note("reduction", text, alters_training=reduction == "mean_with_sample_weight")
    elif reduction is None:
        draft.config["reduction"] = "none"


def _unreadable(entry: Entry, depth: int = 0) -> Carried | None:
    if isinstance(entry.get("class_name"), str) and isinstance(entry.get("config"), dict) and depth <= _MOST_NESTING:
        return None
    return Carried(entry, refusals=(Change("config", "has a configuration that is not a built-in class's"),))


def _is_users(entry: Entry) -> bool:
    """A class from outside Keras, even if it has the name of one inside."""
    module = entry.get("module", "keras")
    return not isinstance(module, str) or module.partition(".")[0] not in ("keras", "tf_keras", "tensorflow")
