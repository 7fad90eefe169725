"""What a model was compiled with: its losses, its metrics and its optimizer."""

from collections.abc import Mapping
from typing import Any

from ..layers.carrying import carry_object
from ..layers.outcome import Carried, Change, Entry, Version
from ..layers.releases import arguments_of, has_function, own_name
from .differences import Difference, Notes

_NOUNS = {"losses": "loss", "metrics": "metric", "optimizers": "optimizer", "schedules": "schedule"}
_KINDS = {"loss": "losses", "metrics": "metrics", "weighted_metrics": "metrics"}
_SHORT_NAMES = ("bce", "kld", "mae", "mape", "mse", "msle")  # which both versions take, in either case
_CHOSEN_BY_SHAPE = ("accuracy", "acc", "crossentropy", "ce")


def optimizer_of(compiled: Mapping[str, Any]) -> Any:
    return compiled.get("optimizer_config") or compiled.get("optimizer")


def class_of(optimizer: Entry) -> str:
    """Keras 2 registers its own optimizers as if they were the user's."""
    return str(optimizer["class_name"]).removeprefix("Custom>")


def carried_training(compiled: Mapping[str, Any], renames: Mapping[str, str], notes: Notes) -> dict[str, Any]:
    """How fast it runs (`jit_compile` and the like) is left to the new version."""
    carried = {key: _each(compiled.get(key), kind, renames, notes) for key, kind in _KINDS.items()}
    for key in ("metrics", "weighted_metrics"):
        match carried[key]:
            case [list(of_the_one_output)]:
                carried[key] = of_the_one_output
    weights = compiled.get("loss_weights")
    if isinstance(weights, dict):
        weights = {renames.get(output, output): weight for output, weight in weights.items()}
    optimizer = _optimizer(optimizer_of(compiled), notes)
    return carried | {"loss_weights": weights, "optimizer" if notes.archive else "optimizer_config": optimizer}


def _each(value: Any, kind: str, renames: Mapping[str, str], notes: Notes) -> Any:
    """Losses and metrics come alone, in lists, or by the names of outputs."""
    match value:
        case str(name) | {"class_name": "function", "config": str(name)}:
            return _named(name, kind, notes) or value
        case {"class_name": "MeanMetricWrapper", "config": {"fn": function, "name": str(name)}}:
            return name if name in _CHOSEN_BY_SHAPE else _each(function, kind, renames, notes)
        case {"class_name": "__tuple__", "items": items} | {"class_name": "__tuple__", "config": items}:
            return _each(items["value"] if isinstance(items, dict) else items, kind, renames, notes)
        case {"class_name": str()}:
            return _object(value, kind, notes)
        case dict():
            return {renames.get(output, output): _each(item, kind, renames, notes) for output, item in value.items()}
        case list():
            return [_each(item, kind, renames, notes) for item in value]
    return value


def _named(name: str, kind: str, notes: Notes) -> str | None:
    """None for a function of the user's."""
    if name in _CHOSEN_BY_SHAPE or name.lower() in _SHORT_NAMES:
        # Keras 3.0 to 3.3 cannot find a loss by its short name. A metric keeps its own, under which it is logged.
        return own_name(kind, name, "2") if kind == "losses" and notes.to == "3" else name
    known = [v for v in (notes.written, notes.to) if _has_name(kind, name, v)]
    if notes.written not in known:
        _note_custom(name, kind, notes)
        return None
    if notes.to not in known:
        notes.refusals.append(
            Difference(f"the {_NOUNS[kind]} {name}", Change(name, f"is not in Keras {notes.to}"), True)
        )
    return name


def _has_name(kind: str, name: str, version: Version) -> bool:
    """A class can be named too, and in Keras 3 in snake case. Any loss serves as a metric."""
    classes = (name, name.upper(), name.title().replace("_", ""))
    is_class = any(arguments_of(kind, each, version) is not None for each in classes)
    return is_class or has_function(kind, name, version) or has_function("losses", name, version)


def _note_custom(name: str, kind: str, notes: Notes) -> None:
    notes.custom.append(Difference(f"the {_NOUNS[kind]}", Change(name, f"is {name}"), True))


def _object(entry: Entry, kind: str, notes: Notes) -> Entry:
    name = entry["class_name"]
    if arguments_of(kind, own_name(kind, name, notes.written), notes.written) is None:
        _note_custom(name, kind, notes)
    elif notes.crosses:
        carried = carry_object(entry, kind, to=notes.to, archive=notes.archive)
        return notes.take(f"the {_NOUNS[kind]} {name}", carried, is_of_training=True)
    return entry


def _optimizer(entry: Any, notes: Notes) -> Any:
    if not isinstance(entry, dict):
        return entry
    name, config = class_of(entry), dict(entry["config"])
    if name.startswith("LossScaleOptimizer") and "inner_optimizer" in config:
        if notes.crosses:
            change = Change("inner_optimizer", "scales the loss, which each version sets up by itself", "fails", True)
            notes.changes.append(Difference(f"the optimizer {name}", change, True))
        return _optimizer(config["inner_optimizer"], notes)
    if notes.written == "2" and notes.crosses:
        modern = _modernised(config, notes.archive)
        config = notes.take(f"the optimizer {name}", modern, is_of_training=True)
    if isinstance(rate := config.get("learning_rate"), dict):
        # Keras 3 loads a schedule whose name is None, and fails at the first step.
        rate = rate | {
            "config": {key: value for key, value in rate["config"].items() if (key, value) != ("name", None)}
        }
        config["learning_rate"] = _object(rate, "schedules", notes)
    carried = _object({"class_name": name, "config": config}, "optimizers", notes)
    if arguments_of("optimizers", name, notes.written) is None:
        return entry
    if notes.to == "3":
        return carried
    config = carried["config"] | {"is_legacy_optimizer": False, "jit_compile": False}
    return carried | {"config": config} if notes.archive else {"class_name": f"Custom>{name}", "config": config}


def _modernised(stored: Mapping[str, Any], archive: bool) -> Carried:
    """The settings of an optimizer from before Keras 2.11, under today's names."""
    config, changes = dict(stored), list[Change]()
    if "lr" in config:
        config["learning_rate"] = config.pop("lr")
        changes.append(Change("lr", "stores `lr`, which Keras 3 calls `learning_rate`"))
    for key in ("jit_compile", "is_legacy_optimizer"):
        if config.pop(key, None) is not None and archive:
            changes.append(Change(key, f"stores `{key}`, which Keras 3 refuses"))
    if config.get("epsilon", 0) is None:
        del config["epsilon"]
    if (decay := config.pop("decay", 0)) and isinstance(config.get("learning_rate"), float):
        settings = {"initial_learning_rate": config["learning_rate"], "decay_steps": 1, "decay_rate": decay}
        config["learning_rate"] = {"class_name": "InverseTimeDecay", "config": settings}
        changes.append(Change("decay", "has `decay`, which Keras 3 only takes as a schedule", "harmless"))
    return Carried(config, tuple(changes))
