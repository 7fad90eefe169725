"""Follows the masks of padded sequences through a model, once by the rules of each version.

Keras 2 merges masks with "and" and overlooks an input that has none. Keras 3 merges them with "or" and then drops the
mask. A few layers pass a mask on in only one version. Either loads such a model without a word.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from typing import Any, NamedTuple

from ....core import limits
from ..ordering import Call, Reference, Wiring, operands, references
from ..stored import entries_of, is_operation, name_of
from .outcome import Change, Entry
from .releases import arguments_of, passes_masks

_MERGES = ("Add", "Average", "Subtract", "Concatenate", "Multiply", "Maximum", "Minimum")
_MERGES_THAT_SKIP = ("Multiply", "Maximum", "Minimum")
_RECURRENT = ("RNN", "LSTM", "GRU", "Bidirectional")
_READERS = (*_RECURRENT, "Attention", "GlobalAveragePooling1D", "Softmax")


class Masks(NamedTuple):
    """Of one tensor. Equal numbers stand for equal masks, and 0 for none."""

    in_2: int = 0
    in_3: int = 0
    spoiled_by: str = ""  # a layer since which the values at masked steps differ


def mask_refusals(model: Entry) -> list[tuple[str, Change]]:
    """The layers, by name, whose outputs depend on the version because of a mask."""
    if not any(_is_source(layer) for layer in _layers_in(model, 0)):
        return []
    flow = _Flow()
    flow.expose(flow.through_model(model, [], [flow.number("input")], 0))
    return [(name, Change("mask", text, "silent")) for name, text in flow.refusals.items()]


class _Flow:
    def __init__(self) -> None:
        self.refusals: dict[str, str] = {}
        self._numbers: dict[Hashable, int] = {}

    def number(self, *recipe: Hashable) -> int:
        return self._numbers.setdefault(recipe, len(self._numbers) + 1)

    def expose(self, tensors: Sequence[Masks]) -> None:
        """Their masked steps are used like any other."""
        for name in filter(None, (each.spoiled_by for each in tensors)):
            self.refusals[name] = "gives other values at masked steps in each version, and the model uses them"

    def through_model(self, model: Entry, given: Sequence[Masks], place: Sequence[int], depth: int) -> list[Masks]:
        """`place` tells one call of a nested model from another."""
        if not isinstance(model["config"], dict) or "output_layers" not in model["config"]:
            masks = list(given)
            for position, layer in enumerate(entries_of(model) or ()):
                masks = self._through(layer, masks, self.number(*place, position), depth)
            return masks
        wiring = Wiring(model)
        starts = dict(zip((each[0] for each in references(wiring.config.get("input_layers"))), given, strict=False))
        found: dict[Call, list[Masks]] = {}

        def masks_of(reference: Reference, *, as_output: bool = False) -> Masks:
            each = found[wiring.call_of(reference, as_output=as_output)]
            return each[reference[2]] if 0 <= reference[2] < len(each) else Masks()

        ends = list(references(wiring.config["output_layers"]))
        calls = wiring.needed_by([wiring.call_of(end, as_output=True) for end in ends])[0]
        robbed = _robbed_of_masks(wiring, calls)
        for call in calls:
            nodes = wiring.nodes[call.layer]
            inputs = _data_operands(nodes[call.position]) if nodes else []
            masks = [masks_of(each) for each in inputs] if nodes else [starts.get(call.layer, Masks())]
            if call in robbed:  # or not, as the order of the calls has it
                masks = [each._replace(in_3=each.in_3 and self.number("uncertain")) for each in masks]
            origin = self.number(*place, *(tuple(each[:3]) for each in inputs))
            found[call] = self._through(wiring.entries[call.layer], masks, origin, depth)
        return [masks_of(end, as_output=True) for end in ends]

    def _through(self, layer: Entry, given: Sequence[Masks], origin: int, depth: int) -> list[Masks]:
        """`origin` stands for the tensors that the layer is given: two embeddings of the same ids mask alike."""
        if entries_of(layer) is not None:
            return self.through_model(layer, given, [origin], depth + 1) if depth < limits.NESTING.value else []
        result = self._through_layer(layer, given, origin, depth)
        if not any(each.in_2 or each.in_3 for each in given):
            return [result]
        if _attends_differently(layer):
            if _gives_scores(layer):
                self.expose([Masks(spoiled_by=name_of(layer))])
            return [result._replace(spoiled_by=name_of(layer))]
        if result.in_2 and result.in_3:
            return [result._replace(spoiled_by=max(each.spoiled_by for each in given))]
        if not _reads_masks(layer, depth):
            self.expose(given)
        return [result]

    def _through_layer(self, layer: Entry, given: Sequence[Masks], origin: int, depth: int) -> Masks:
        kind, first = str(layer.get("class_name")), given[0] if given else Masks()
        if _is_source(layer):
            own = self.number(kind, origin, repr(_config(layer).get("mask_value")))
            return Masks(own, own)
        if any(each.in_2 != each.in_3 for each in given) and _reads_masks(layer, depth):
            self.refusals[name_of(layer)] = (
                "gets a mask that Keras 2 and Keras 3 derive differently"
                if any(each.in_3 for each in given)
                else "gets the mask of padded steps only in Keras 2, since in Keras 3.16 an earlier layer drops it"
            )
        if kind == "GroupNormalization" and (first.in_2 or first.in_3):
            self.refusals[name_of(layer)] = "gets a mask, which Keras 2 wants in the shape of the whole input"
        if kind in _MERGES:
            return self._merged(layer, given)
        if any(word in kind for word in _RECURRENT):
            keeps_steps = any(_config(each).get("return_sequences") for each in _layers_in(layer, depth))
            return Masks(first.in_2 if keeps_steps else 0)  # Keras 3.16 obeys the mask, and does not pass it on
        if kind in ("GlobalAveragePooling1D", "Dot", "Embedding"):
            return Masks()
        if kind == "TFOpLambda" or is_operation(layer):
            return Masks(first.in_2, 0)
        if kind == "InputLayer" or arguments_of("layers", kind, "2") is None:
            return first
        return Masks(first.in_2 * passes_masks(kind, "2"), first.in_3 * passes_masks(kind, "3"))

    def _merged(self, layer: Entry, given: Sequence[Masks]) -> Masks:
        in_2, in_3 = [each.in_2 for each in given], [each.in_3 for each in given]
        if layer["class_name"] in _MERGES_THAT_SKIP and any(in_3):
            self.refusals[name_of(layer)] = "gets a mask, and only Keras 3 leaves masked values out of it"
        if layer["class_name"] == "Concatenate" and _config(layer).get("axis") == 1:  # steps follow steps
            if any(in_2) and not all(in_2):
                self.refusals[name_of(layer)] = "joins steps with a mask to steps with none, which Keras 2 cannot"
            return Masks(self._joined(in_2), self._joined(in_3))
        return Masks(self._combined("and", set(in_2) - {0}), self._combined("or", set(in_3)) if all(in_3) else 0)

    def _joined(self, masks: Sequence[int]) -> int:
        return self.number("joined", *masks) if any(masks) else 0

    def _combined(self, operator: str, masks: set[int]) -> int:
        return self.number(operator, frozenset(masks)) if len(masks) > 1 else max(masks, default=0)


def _robbed_of_masks(wiring: Wiring, calls: Sequence[Call]) -> set[Call]:
    """In Keras 3, MultiHeadAttention takes the mask off the tensors that it is given. These calls share one with it."""
    tensor_of, users = dict[Call, Call](), defaultdict[Call, set[Call]](set)
    for call in calls:
        nodes, kind = wiring.nodes[call.layer], str(wiring.entries[call.layer].get("class_name"))
        given = [tensor_of[wiring.call_of(each)] for each in (_data_operands(nodes[call.position]) if nodes else ())]
        returns_its_input = bool(given) and ("Dropout" in kind or kind in ("GaussianNoise", "Identity"))
        tensor_of[call] = given[0] if returns_its_input else call
        for tensor in () if returns_its_input else given:
            users[tensor].add(call)
    attending = {
        name
        for name, entry in wiring.entries.items()
        if any(each.get("class_name") == "MultiHeadAttention" for each in _layers_in(entry, 0))
    }
    robbed = set[Call]()
    for sharing in users.values():
        if robbers := {call for call in sharing if call.layer in attending}:
            robbed |= sharing if len(robbers) > 1 else sharing - robbers
    return robbed


def _data_operands(node: Any) -> list[Reference]:
    """Keras 3 also records each mask, as a keyword."""
    if isinstance(node, dict):
        keywords = {key: value for key, value in (node.get("kwargs") or {}).items() if not key.endswith("mask")}
        return [*references(node.get("args")), *references(keywords)]
    return operands(node)


def _reads_masks(layer: Entry, depth: int) -> bool:
    return any(word in str(each.get("class_name")) for each in _layers_in(layer, depth) for word in _READERS)


def _attends_differently(layer: Entry) -> bool:
    """Where Keras 3 cannot take its fused kernel, a masked query attends to nothing. In Keras 2 it attends to all."""
    config = _config(layer)
    is_fused = not (config.get("dropout") or _gives_scores(layer)) and config.get("attention_axes") in (None, [1])
    return layer.get("class_name") == "MultiHeadAttention" and not is_fused


def _gives_scores(layer: Entry) -> bool:
    return "'return_attention_scores': True" in str(layer.get("inbound_nodes"))


def _is_source(layer: Entry) -> bool:
    return layer.get("class_name") == "Masking" or bool(_config(layer).get("mask_zero"))


def _config(layer: Entry) -> Entry:
    return layer["config"] if isinstance(layer.get("config"), dict) else {}


def _layers_in(layer: Entry, depth: int) -> Iterator[Entry]:
    """Itself, and what it wraps or holds."""
    yield layer
    wrapped = _config(layer).get("layer")
    for inner in entries_of(layer) or ([wrapped] if isinstance(wrapped, dict) else []):
        yield from _layers_in(inner, depth + 1) if depth < limits.NESTING.value else ()
