"""The walk over a model's configuration, and over the models inside it."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from ..layers.carrying import carry_layer, is_built_in, mend_layer
from ..layers.doubts import doubts_of_settings
from ..layers.integer_pictures import rounding_refusals
from ..layers.masks import mask_refusals
from ..layers.outcome import Change, Entry
from ..layers.spelling_out import with_activations_spelled_out
from ..stored import entries_of, is_operation, name_of
from .custom import custom_arguments
from .differences import Difference, Notes
from .names import entries_in, renamed
from .operations import OP_LAYERS, is_bare_operation, with_module
from .wiring import rewired

_MODEL_CLASSES = ("Sequential", "Functional", "Model")
_FUNCTIONAL_MODULES = {"2": "keras.src.engine.functional", "3": "keras.src.models.functional"}
_INPUT_SHAPES = {"2": "batch_input_shape", "3": "batch_shape"}


def wrapped_model(entry: Entry) -> Entry | None:
    """As in TimeDistributed(model)."""
    inner = entry["config"].get("layer") if isinstance(entry["config"], dict) else None
    return inner if entries_of(inner) is not None else None


def layers_in(model: Entry) -> Iterator[Entry]:
    """At any depth."""
    for entry in entries_of(model) or ():
        yield entry
        yield from layers_in(wrapped_model(entry) or entry)


class Walk:
    def __init__(self, notes: Notes, renames: Mapping[str, str]) -> None:
        self.notes, self.renames = notes, renames

    def whole(self, model: Entry) -> Entry:
        for name in self.renames:
            self.notes.change(name, name, "has a slash in its name, which Keras 3 refuses")
        self._note_code(model)
        if self.notes.crosses and self.notes.to == "2":
            model, changes = with_activations_spelled_out(model)
            self.notes.changes += (Difference(*each) for each in changes)
        if self.notes.crosses:
            self._note_sharing(model)
            for entry in entries_in(model):
                self.notes.doubt(name_of(entry), doubts_of_settings(entry))
            self.notes.refusals += (Difference(*each) for each in (*mask_refusals(model), *rounding_refusals(model)))
        carried: Entry = renamed(self._model(model, is_nested=False), self.renames)
        return carried

    def _note_code(self, model: Entry) -> None:
        for entry in (model, *layers_in(model)):
            kind, name = entry["class_name"], name_of(entry)
            if kind == "Lambda":
                self.notes.lambdas.append(name)
            elif self._is_custom(entry):
                self.notes.custom.append(Difference(name, Change(kind, f"is of the class {kind}")))
            else:
                self.notes.custom += custom_arguments(entry, self.notes.written)

    def _is_custom(self, entry: Entry) -> bool:
        kind = entry["class_name"]
        is_structure = kind in (*_MODEL_CLASSES, *OP_LAYERS, "InputLayer") or is_operation(entry)
        return not (is_structure or is_bare_operation(entry) or is_built_in(kind, self.notes.written))

    def _note_sharing(self, model: Entry) -> None:
        """A layer that is in two models is listed in both."""
        shared = [entry for entry in layers_in(model) if "shared_object_id" in entry]
        counts = Counter(entry["shared_object_id"] for entry in shared)
        for entry in shared:
            if counts[entry["shared_object_id"]] > 1 and entry["class_name"] != "InputLayer":
                text = "belongs to two models, and each version stores that in its own way"
                if self.notes.archive:
                    self.notes.refuse(name_of(entry), "shared_object_id", text)
                else:
                    change = Change("shared_object_id", f"{text}, so it becomes two layers", "harmless", True)
                    self.notes.changes.append(Difference(name_of(entry), change))

    def _model(self, entry: Entry, *, is_nested: bool = True, is_wrapped: bool = False) -> Entry:
        notes, stored, carry = self.notes, entry["config"], self._layer
        config: Entry = {"name": "sequential", "layers": stored} if isinstance(stored, list) else dict(stored)
        is_functional = "output_layers" in config
        if not notes.crosses:
            return entry | {"config": config | {"layers": [carry(layer) for layer in config["layers"]]}}
        if is_nested and not notes.archive and config.get("trainable") is False:
            config = self._frozen(config)
        if is_functional:
            config |= rewired(config, self.renames, notes, carry)
        else:
            config["layers"] = [carry(layer) for layer in self._with_input(config)]
        config.pop("dtype", None)
        return self._header(entry, is_functional, is_wrapped) | {"config": config}

    def _frozen(self, config: Entry) -> Entry:
        """Keras 2 stores the weights of a frozen model's trainable layers first, and Keras 3 each in its place."""
        layers = [each for each in layers_in({"config": config}) if entries_of(each) is None and has_weights(each)]
        if not any(each["config"].get("trainable", True) for each in layers):
            return config
        text = "is a frozen model with trainable layers, whose weights each version takes in another order"
        change = Change("trainable", text, "silent", alters_training=self.notes.to == "3")
        self.notes.changes.append(Difference(config["name"], change))
        return config | ({"trainable": True} if self.notes.to == "3" else {"layers": _all_frozen(config["layers"])})

    def _header(self, entry: Entry, is_functional: bool, is_wrapped: bool) -> Entry:
        """All but the configuration. Without a module, either version finds a model's class by its name."""
        notes, kind = self.notes, entry["class_name"]
        is_custom = kind not in _MODEL_CLASSES
        if is_functional and not is_custom and "module" in entry:
            text = f"names the module {entry['module']}, which Keras {notes.to} lacks"
            notes.change(name_of(entry), "module", text)
        dropped = ("module", "registered_name", "shared_object_id", "build_config", "compile_config")
        header = {key: value for key, value in entry.items() if is_custom or key not in dropped}
        if is_wrapped and notes.to == "3" and "module" not in entry:
            notes.change(
                name_of(entry), "module", "names no `module`, without which Keras 3 finds no model in a wrapper"
            )
        if is_custom or not (notes.archive or (is_wrapped and notes.to == "3")):
            return header
        if is_functional:
            module = _FUNCTIONAL_MODULES[notes.to]
            return header | {"module": module, "class_name": "Functional", "registered_name": "Functional"}
        built = {"build_config": entry["build_config"]} if (entry.get("build_config") or {}).get("input_shape") else {}
        return header | {"module": "keras", "registered_name": None} | built

    def _with_input(self, config: Entry) -> list[Entry]:
        """Older releases keep a Sequential's input shape in its first layer."""
        layers: list[Entry] = config["layers"]
        if not layers or layers[0]["class_name"] == "InputLayer" or entries_of(layers[0]) is not None:
            return layers
        first, name = layers[0]["config"], name_of(layers[0])
        if shape := first.get("batch_input_shape"):
            self.notes.change(name, "batch_input_shape", "has `batch_input_shape`, which Keras 3 misreads in a layer")
        if not (shape := shape or config.get("build_input_shape")):
            return layers
        dtype = first["dtype"] if isinstance(first.get("dtype"), str) else "float32"
        own = {"batch_input_shape": shape, "dtype": dtype, "name": f"{self.renames.get(name, name)}_input"}
        return [{"class_name": "InputLayer", "config": own}, *layers]

    def _layer(self, entry: Entry) -> Entry:
        notes, kind, name = self.notes, entry["class_name"], name_of(entry)
        if entries_of(entry) is not None:
            return self._model(entry)
        if inner := wrapped_model(entry):
            entry = entry | {"config": entry["config"] | {"layer": self._model(inner, is_wrapped=True)}}
        if not notes.crosses:
            if notes.to == "3" and is_bare_operation(entry):
                notes.change(
                    name, kind, f"is the operation {kind}, which Keras 3 writes to an .h5 and cannot read back"
                )
                if "__ellipsis__" in str(entry["inbound_nodes"]):
                    text = (
                        "has an ellipsis, which Keras 3 cannot read from an .h5 (converting to 2 and back removes it)"
                    )
                    notes.refuse(name, kind, text)
                return with_module(entry)
            return notes.take(name, mend_layer(entry)) if notes.to == "3" and not notes.archive else entry
        entry = {key: value for key, value in entry.items() if key != "shared_object_id"}
        if kind == "InputLayer":
            return self._input(entry)
        is_strict = notes.archive or "module" in entry  # as the layers of a nested Sequential in an .h5 are
        if "batch_input_shape" in entry["config"]:
            if is_strict:
                notes.change(name, "batch_input_shape", "has `batch_input_shape`, which Keras 3 refuses in a layer")
            entry["config"] = {key: value for key, value in entry["config"].items() if key != "batch_input_shape"}
        if kind == "Lambda" or self._is_custom(entry):
            return self._with_own_code(entry)
        return notes.take(name, carry_layer(entry, to=notes.to, archive=notes.archive))

    def _with_own_code(self, entry: Entry) -> Entry:
        if entry["class_name"] == "Lambda" and (self.notes.archive or self.notes.to == "2"):
            self.notes.refuse(name_of(entry), "Lambda", "is a Lambda, which each version stores in its own way")
        match entry["config"].get("dtype"):
            case {"config": {"name": str(policy)}}:
                return entry | {"config": entry["config"] | {"dtype": policy}}
        return entry

    def _input(self, entry: Entry) -> Entry:
        notes, stored, name = self.notes, entry["config"], name_of(entry)
        shape: Any = stored.get("batch_shape") or stored.get("batch_input_shape")
        if notes.to == "2" and "batch_shape" in stored:
            notes.change(name, "batch_shape", "stores `batch_shape`, which Keras 2 calls `batch_input_shape`")
        if notes.to == "2" and stored.get("optional"):
            notes.refuse(name, "optional", "is an optional input, and Keras 2 has none")
        if shape is None:
            notes.refuse(name, "type_spec", "is an input with no shape")
        config = {_INPUT_SHAPES[notes.to]: shape, "dtype": stored.get("dtype") or "float32", "name": name}
        config |= {key: True for key in ("sparse", "ragged") if stored.get(key)}
        # In an .h5, Keras 3 builds a Sequential only if one of its layers has no module.
        header = {"module": "keras.layers", "registered_name": None} if notes.archive else {}
        return header | {key: value for key, value in entry.items() if key != "module"} | {"config": config}


def _all_frozen(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: False if key == "trainable" else _all_frozen(item) for key, item in value.items()}
    return [_all_frozen(item) for item in value] if isinstance(value, list) else value


def has_weights(entry: Entry) -> bool:
    """Trainable ones, since each has an initializer."""
    configs = (each["config"] for each in entries_in(entry))
    return any(
        key.endswith("_initializer")
        for each in configs
        if each.get("center", True) or each.get("scale")
        for key in each
    )
