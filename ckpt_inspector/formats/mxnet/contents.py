"""An MXNet checkpoint: arrays, a graph and optimizer states, any of which may be absent."""

import re
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, wraps
from typing import Any, ParamSpec, Self, TypeVar, cast

import numpy as np

from ...core.bulk import in_bulk
from ...core.capabilities import HasExportLosses, HasOwnModel, HasPortableForm, HasShapeRules, HasTrial
from ...core.computed import repeated
from ...core.contents import Contents, Output, Wanted
from ...core.dtypes import is_float, numpy_dtype
from ...core.errors import ExportError, FixRefusedError, OptionError
from ...core.graph import Graph
from ...core.losses import Loss, Part
from ...core.shapes import Inference, InputShapes
from ...core.target import format_version
from ...core.tensor import PartialShape, Role, Tensor, known_shape, role_by_name
from ...core.text import counted, listed, suggestion
from ...core.trial import Trial
from .containers import params_output
from .inference import infer
from .ndarray import DTYPES, NDArray, RecordLayout
from .params import TAGS, ParamsFile
from .samples import sample_inputs
from .states import following
from .states.model import States
from .states.numbering import Numbering, Parameters, find_numbering
from .states.rows import state_rows
from .states.writing import states_output
from .symbol import Symbol
from .symbol_json import symbol_bytes
from .variables import Variable, declared_dtype, fixed_gammas, graph_variables
from .view import graph_view

P = ParamSpec("P")
R = TypeVar("R")

SHARED_GAMMAS = (
    "a batch norm with fix_gamma computes with ones in place of {}, while another node uses the stored values, so no "
    "one array serves both in another framework. Export to ONNX, which keeps them apart, or open the weights in a "
    "folder without their graph to convert them as they are."
)
_EPOCH = re.compile(r"-(\d{4})\.(?:params|states)$")  # as MXNet pads it, unlike the 50 of resnet-50.params
_WRITERS = {"V0": "0.10 or earlier", "V1": "0.11", "V2": "0.12 or later", "V3": "1.5 or later", "npy": "2.0"}


@dataclass(frozen=True, kw_only=True, eq=False)
class MXNetContents(Contents[NDArray], HasOwnModel, HasShapeRules, HasTrial, HasPortableForm, HasExportLosses):
    """`params`, `symbol` and `states` are None when their file is absent or unreadable."""

    params: ParamsFile | None = None
    symbol: Symbol | None = None
    symbol_name: str | None = None
    states_name: str | None = None
    states: States | None = None
    # An edited copy starts without these.
    memory: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)  # for `remembered`
    _inferences: dict[Hashable, Inference] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def variables(self) -> Mapping[str, Variable]:
        """The graph's variables by name, in graph order."""
        return graph_variables(self.symbol, {array.name for array in self.tensors}) if self.symbol else {}

    @cached_property
    def graph(self) -> Graph | None:
        parameters = {name for name, variable in self.variables.items() if variable.is_parameter}
        return graph_view(self.symbol, parameters) if self.symbol else None

    @cached_property
    def wanted(self) -> Sequence[Wanted] | None:
        if self.symbol is None:
            return None
        shapes = infer(self.symbol, {}, {}, ()).named  # without the arrays, whose names may be the wrong ones
        return [Wanted(name, shapes.get(name), v.collection) for name, v in self.variables.items() if v.is_parameter]

    @cached_property
    def rows(self) -> Sequence[Tensor]:
        return (*self._parameter_rows.values(), *self.slots)

    @cached_property
    def slots(self) -> Sequence[NDArray]:
        """The rows of optimizer state."""
        return state_rows(self.states, self.numbering, self._parameter_rows) if self.states else ()

    @cached_property
    def parameters(self) -> Parameters:
        in_file = [array.name for array in self.tensors] if self.params and self.params.named else []
        arguments = dict.fromkeys(self.symbol.explicit().arguments() if self.symbol else ())
        return Parameters(self._parameter_rows, in_file, [name for name in arguments if name in self._parameter_rows])

    @cached_property
    def numbering(self) -> Numbering:
        """Which parameter each key of the states stands for."""
        return find_numbering(self.states, self.parameters) if self.states else Numbering(None)

    @cached_property
    @in_bulk()
    def _parameter_rows(self) -> Mapping[str, Tensor]:
        rows: dict[str, Tensor] = {}
        for array in self.tensors:
            role = self._role(array.name, array.collection)
            rows[array.name] = array if role == array.role else replace(array, role=role)
        if any(variable.is_parameter and name not in rows for name, variable in self.variables.items()):
            for name, shape, collection in self.wanted or ():
                if name not in rows:
                    role = self._role(name, collection)
                    rows[name] = Tensor(
                        name=name, shape=known_shape(shape), dtype=None, collection=collection, role=role
                    )
        return rows

    @property
    def input_names(self) -> list[str]:
        return [name for name, variable in self.variables.items() if not variable.is_parameter]

    def infer(self, inputs: InputShapes) -> Inference:
        if self.symbol is None:
            raise OptionError(f"{self.name}: there is no graph to infer shapes in.")
        for name in inputs:
            if name not in self.variables:
                raise OptionError(f"{self.symbol_name} has no input {name!r}. {suggestion(name, self.input_names)}")
        key = tuple((name, tuple(shape)) for name, shape in inputs.items())
        if key not in self._inferences:
            for old in [old for old in self._inferences if old]:  # keep the one without inputs, and the latest
                del self._inferences[old]
            stored = {array.name: array.shape for array in self.tensors if array.shape is not None}
            self._inferences[key] = infer(self.symbol, dict(key), stored, self.input_names)
        return self._inferences[key]

    @property
    def is_np_shape(self) -> bool:
        """Whether the arrays (without any, the graph or the states) use NumPy's shape semantics."""
        if self.tensors:
            return any(array.layout in ("V3", "npy") for array in self.tensors)
        return self.symbol.is_np_shape if self.symbol else any(slot.layout == "V3" for slot in self.slots)

    def facts(self) -> dict[str, str]:
        if self.params and self.params.is_plain_array:
            return {"Format": "NumPy array"}
        layouts = sorted({array.layout for array in self.tensors})
        facts = {}
        if self.symbol:
            version = self.symbol.version
            facts["Written by"] = f"MXNet {format_version(version) if version else '0.8 or earlier'}"
        elif layouts:
            facts["Written by"] = f"MXNet {_WRITERS[layouts[-1]]}"
        if self.params and layouts:
            is_list = self.params.container == "list"
            facts["Layout"] = f"{listed(layouts)} records" if is_list else self.params.container
        if inputs := self.input_names:
            facts["Inputs"] = listed(inputs, 8)
        if self.states:
            optimizer = self.states.optimizer
            facts |= optimizer.facts() if optimizer else {"Optimizer": "not stored with its states"}
            facts["States"] = f"{counted(len(self.slots), 'array')} under {counted(len(self.states.trees), 'key')}"
        return facts

    @cached_property
    def _fixed_gammas(self) -> Mapping[str, bool]:
        return fixed_gammas(self.symbol) if self.symbol else {}

    def ignored_gammas(self, *, shared: bool = False) -> tuple[str, ...]:
        """The stored gammas that `fix_gamma`, which is on by default, ignores. `shared` ones count at another node."""
        return tuple(
            name
            for name, is_shared in self._fixed_gammas.items()
            if is_shared == shared and name in self.by_name and self.by_name[name].stored
        )

    def differing_gammas(self, *, shared: bool = False) -> tuple[str, ...]:
        """Those of them that are not all ones. Reads them."""
        return tuple(name for name in self.ignored_gammas(shared=shared) if (self.tensor(name).array() != 1).any())

    def with_gammas_baked(self) -> tuple[Self, list[str]]:
        """With ones in the gammas that MXNet ignores, and the change."""
        names = self.differing_gammas()

        def baked(array: NDArray) -> NDArray:
            return replace(array, data=repeated(self.name, np.ones(1, numpy_dtype(array.parts()[2])), array.size or 0))

        if not names:
            return self, []
        differing = set(names)
        tensors = tuple(baked(array) if array.name in differing else array for array in self.tensors)
        change = f"Stored ones in {listed(names, len(names))}, which is what MXNet computes with (fix_gamma)."
        return replace(self, tensors=tensors), [change]

    portable_fixes = ("bake-gamma",)

    def portable(self) -> tuple[Self, list[str]]:
        if names := self.differing_gammas(shared=True):
            raise ExportError(f"{self.name}: {SHARED_GAMMAS.format(listed(names))}")
        return self.with_gammas_baked()

    def input_dtype(self, name: str) -> str:
        """An input that declares no type has that of the weights."""
        floats = (t.dtype for t in self.tensors if is_float(t.dtype or "") and len(t.shape or ()) > 1)
        return declared_dtype(self.variables[name].node) or next(floats, None) or "float32"

    def sample_inputs(self, inputs: Mapping[str, tuple[PartialShape, str]]) -> dict[str, Any] | None:
        """Seeded arrays of these shapes and types. None if no sizes are found for the unknown dimensions."""

        def suits(shapes: InputShapes) -> bool:
            return not self.infer({name: shape for name, shape in shapes.items() if name in self.variables}).mismatches

        return sample_inputs(self.symbol, inputs, suits) if self.symbol else None

    def trial(self, inputs: InputShapes) -> Trial | None:
        """Real MXNet runs it only if the shape of every input is known, and every weight is there."""
        feeds, labels = None, {}
        if self.symbol and self.params and not self.missing:
            given = {name: shape for name, shape in inputs.items() if name in self.variables}
            shapes = self.infer(given).inputs
            data = {name: shape for name, shape in shapes.items() if not name.endswith("label") or name in given}
            known = {name: (shape, self.input_dtype(name)) for name, shape in data.items() if shape is not None}
            if len(known) == len(data) and (feeds := self.sample_inputs(known)) is not None:
                inference = self.infer({name: array.shape for name, array in feeds.items()})
                labels = {name: shape for name, shape in inference.inputs.items() if name not in feeds}
                if inference.mismatches or any(shape is None or None in shape for shape in labels.values()):
                    feeds = None
        return Trial.beside(
            __file__,
            feeds,
            params=self.params and self.params.name,
            symbol=self.symbol and self.symbol_name,
            np_shape=self.is_np_shape,
            labels=labels,
        )

    def outputs(self) -> list[Output]:
        outputs = []
        if self.params:
            outputs.append(params_output(self.params, self.tensors))
        if self.symbol and self.symbol_name:
            outputs.append(Output.of_bytes(self.symbol_name, symbol_bytes(self.symbol)))
        if self.states and self.states_name:
            outputs.append(states_output(self.states_name, self.states))
        return outputs

    def parts(self) -> Iterator[Part]:
        if symbol := self.symbol:
            whole = {"nodes": symbol.nodes, "outputs": symbol.heads, "attributes": symbol.attrs}
            yield Part("graph", self.symbol_name or self.name, whole)
        if optimizer := self.states and self.states.optimizer:
            yield from optimizer.parts()

    def notes(self) -> Mapping[str, object]:
        notes: dict[str, object] = {}
        if epoch := _EPOCH.search(self.name):
            notes["epoch"] = int(epoch[1])
        if self.symbol and self.symbol.version:
            notes["mxnet_version"] = format_version(self.symbol.version)
        if optimizer := self.states and self.states.optimizer:
            notes |= {"optimizer.class_name": optimizer.kind.name, "optimizer.learning_rate": optimizer.learning_rate}
        return notes

    def export_losses(self) -> Sequence[Loss]:
        return self.states.losses if self.states else ()

    def renamed(self, names: Mapping[str, str]) -> Self:
        staying = self.variables.keys() - names.keys()
        if merged := [new for old, new in names.items() if old in self.variables and new in staying]:
            raise FixRefusedError(f"the graph already has another variable called {listed(merged)}.")
        if slots := [slot.name for slot in self.slots if slot.name in names]:
            raise FixRefusedError(
                f"{listed(slots)} are named after their parameters. Open the weights, and rename those."
            )
        symbol = self.symbol and self.symbol.explicit().rewritten(
            lambda node: replace(node, name=names[node.name]) if node.is_variable and node.name in names else node
        )
        result = self._with_arrays(_renamed(array, names.get(array.name)) for array in self.tensors)
        return self._states_following(replace(result, symbol=symbol), names)

    def with_names_of(self, places: Mapping[str, Wanted]) -> Self:
        def fit(array: NDArray) -> NDArray:
            if (place := places.get(array.name)) is None:
                return array
            return replace(_renamed(array, place.name), collection=place.collection or array.collection or "arg")

        names = {name: place.name for name, place in places.items()}
        return self._states_following(self._with_arrays(map(fit, self.tensors)), names)

    def with_values(self, tensors: Mapping[str, Tensor]) -> Self:
        if self.params is None or not self.params.named:
            raise FixRefusedError("there is no readable file of named arrays to add to.")
        return super().with_values(tensors)

    def with_slots(self, slots: Mapping[str, Tensor]) -> Self:
        by_data = {id(self.tensor(name).data): slot for name, slot in slots.items()}

        def follow(key: object, array: NDArray) -> NDArray:
            slot = by_data.get(id(array.data))
            return replace(array, shape=slot.shape, data=slot.data) if slot else array

        return replace(self, states=self.states and self.states.with_arrays(follow))

    def as_own_tensor(self, name: str, tensor: Tensor) -> NDArray:
        if tensor.dtype not in DTYPES:
            raise FixRefusedError(f"{tensor.name} has the type {tensor.dtype}, which MXNet lacks.")
        layout: RecordLayout = self.tensors[0].layout if self.tensors else "V2"
        shape = tensor.shape if tensor.shape or layout in ("V3", "npy") else (1,)
        is_tagged = any(array.collection for array in self.tensors)
        old = self.by_name.get(name, tensor)
        tag = old.collection if old.collection in TAGS else "aux" if old.role == "statistic" else "arg"
        collection = tag if is_tagged else None
        data = tensor.data if layout == "V2" and tensor.stype != "coo" else tensor.dense()
        return NDArray(name=name, shape=shape, dtype=tensor.dtype, data=data, collection=collection, layout=layout)

    def without(self, names: Collection[str]) -> Self:
        return self.reduced(self.symbol, names)

    def reduced(self, symbol: Symbol | None, names: Collection[str]) -> Self:
        """With a graph that may have fewer variables, and without these arrays and their states."""
        kept = [array for array in self.tensors if array.name not in names]
        if self.params and not self.params.named:
            kept = [replace(array, name=str(position)) for position, array in enumerate(kept)]
        result = replace(self, tensors=tuple(kept), symbol=symbol)
        if self.states is None:
            return result
        result = replace(result, states=following.without(self.states, self.numbering, names))
        gone = self._parameter_rows.keys() - result._parameter_rows.keys() - result.variables.keys()
        return self._states_following(result, dict.fromkeys(gone))

    def without_graph(self) -> Self:
        """The states go too, since it is the graph that says whose they are."""
        return replace(self.without_states(), symbol=None, symbol_name=None)

    def without_states(self) -> Self:
        """Also if they are unreadable."""
        damage = tuple(e for e in self.damage if not (self.states_name and e.file.endswith(self.states_name)))
        return replace(self, states=None, states_name=None, damage=damage)

    def _states_following(self, result: Self, names: Mapping[str, str | None]) -> Self:
        if result.states is None:
            return result
        states = following.followed(result.states, self.numbering, self.parameters, result.parameters, names)
        return replace(result, states=states)

    def _with_arrays(self, arrays: Iterable[NDArray]) -> Self:
        """With these named arrays, which makes a nameless list a dictionary."""
        return replace(self, tensors=tuple(arrays), params=self.params and replace(self.params, named=True))

    def _role(self, name: str, collection: str | None) -> Role:
        variable = self.variables.get(name)
        if variable and variable.collection:
            return "statistic" if variable.collection == "aux" else "weight"
        return "statistic" if collection == "aux" else role_by_name(name)


def remembered(function: Callable[P, R]) -> Callable[P, R]:
    """Computes `function(contents, ...)` once for the same arguments, since each target asks the same again."""

    @wraps(function)
    def recall(*arguments: P.args, **named: P.kwargs) -> R:
        memory, key = cast(MXNetContents, arguments[0]).memory, (function, *arguments[1:], *named.items())
        if key not in memory:
            memory[key] = function(*arguments, **named)
        return cast(R, memory[key])

    return recall


def _renamed(array: NDArray, name: str | None) -> NDArray:
    return array if name is None or name == array.name else replace(array, name=name, repeats=None)
