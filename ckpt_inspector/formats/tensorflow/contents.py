"""A TensorFlow or TensorLayer checkpoint: stored tensors, a graph and a state file, any of which may be absent."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from importlib.util import find_spec
from typing import Self

import numpy as np

from ...analysis.samples import seeded_inputs
from ...core.capabilities import (
    HasExportLosses,
    HasOutputsLast,
    HasOwnModel,
    HasOwnSpelling,
    HasSavedObjects,
    HasShapeRules,
    HasTrial,
    HasTypedGraph,
    SavedObject,
)
from ...core.contents import Contents, Output, Wanted
from ...core.conversion import Converter, Request
from ...core.errors import FixRefusedError
from ...core.graph import Graph
from ...core.listing import Listing, names_of
from ...core.losses import Loss, Part
from ...core.shapes import Inference, InputShapes
from ...core.source import Source
from ...core.tensor import Role, Slot, Tensor, known_shape
from ...core.trial import Trial
from ...wire.protobuf import Message
from .arrays.hdf5 import Hdf5Tensor
from .arrays.npz_store import NpzStore, is_npz_type
from .bundles.bundle_store import BundleTensor
from .bundles.state_file import StateFile
from .bundles.v1 import V1Store
from .counters import counters
from .edits import renaming
from .graphs import saver
from .graphs.attributes import input_spec
from .graphs.constants import constants
from .graphs.graph_file import GraphFile
from .graphs.importing import Import
from .graphs.indices import index_ranges
from .graphs.tracing import ancestors
from .graphs.variables import Variable, graph_variables, object_variables
from .graphs.view import graph_view
from .lowering.ends import serving_meta
from .objects import Objects
from .optimizer import optimizer_slots
from .parts import file_part, graph_parts
from .store import TensorStore
from .tensor_proto import to_proto

STATISTIC = re.compile(r"(?:^|/)(?:moving|running|pop)_(?:mean|var|variance|stddev)(?:_\d+)?(?::0|/\.ATTRIBUTES/\w+)?$")


@dataclass(frozen=True, kw_only=True, eq=False)
class TFContents(
    Contents[Tensor],
    HasOwnModel,
    HasTypedGraph,
    HasOwnSpelling,
    HasTrial,
    HasExportLosses,
    HasOutputsLast,
    HasSavedObjects,
    HasShapeRules,
):
    """With a bare GraphDef there is no store, and `tensors` are its Const nodes."""

    store: TensorStore | None = None
    graph_file: GraphFile | None = None
    state: StateFile | None = None
    extras: Mapping[str, Source] = field(default_factory=dict)  # a SavedModel's other files
    strays: tuple[str, ...] = ()  # what else lies in a SavedModel's folder
    is_unlisted: bool = False  # that folder is on a server that does not say what it holds

    @property
    def is_frozen(self) -> bool:
        return self.graph_file is not None and self.graph_file.kind == "GraphDef"

    @property
    def is_nameless(self) -> bool:
        return bool(self.tensors) and all(tensor.name.isdecimal() for tensor in self.tensors)

    @cached_property
    def variables(self) -> Mapping[str, Variable]:
        """The graph's variables in the order of creation, by the name of their row, whether stored or not."""
        if self.graph_file is None:
            return {}
        meta, objects = self.graph_file.meta, self.store and self.store.object_graph
        if objects is not None and meta.HasField("object_graph_def"):
            return object_variables(meta, objects, saver.function_keys(meta))
        stored = {tensor.name for tensor in self.tensors}
        # A Saver that was given a dictionary restores a variable from any key, even from the name of another one.
        keys = saver.restored_keys(meta) if self.store and self.store.is_saver_format else {}
        taken, variables = set(keys.values()), {}
        for key, variable in graph_variables(meta).items():
            if variable.nodes[0] in keys:
                variables[keys[variable.nodes[0]]] = variable
            elif key not in taken:
                variables[f"{key}:0" if key not in stored and f"{key}:0" in stored else key] = variable
        return variables

    @cached_property
    def requested(self) -> Mapping[str, int]:
        """The keys that the graph's own Saver reads, each with the code of its type."""
        graph, store = self.graph_file, self.store
        return saver.requested_keys(graph.meta) if graph and store and store.is_saver_format else {}

    @cached_property
    def restored_otherwise(self) -> Collection[str]:
        return saver.restored_otherwise(self.graph_file.meta) if self.graph_file and self.requested else ()

    @cached_property
    def importing(self) -> Import:
        assert self.graph_file
        return Import(self.graph_file)

    @cached_property
    def optimizer_names(self) -> Mapping[str, Slot | None]:
        """The rows that are optimizer state. What all parameters share, such as `beta1_power`, is no slot."""
        if self.is_frozen:
            return {}
        meta = self.graph_file.meta if self.graph_file else None
        names = names_of(self.tensors)
        slots: dict[str, Slot | None] = {}
        counts = Counter[str]()
        for name, parameter, _ in optimizer_slots(names, self.variables, meta, self.store and self.store.object_graph):
            slots[name] = None if parameter is None else Slot(parameter, counts[parameter], parameter)
            counts[parameter or ""] += 1
        return slots

    @cached_property
    def rows(self) -> Sequence[Tensor]:
        if isinstance(self.tensors, Listing) and not self.variables:
            columns = self.tensors.columns
            roles = list(map(self._role, columns.name, columns.role))
            return Listing(columns._replace(role=roles), lambda: map(self._row, self.tensors))
        rows = {tensor.name: self._row(tensor) for tensor in self.tensors}
        for name, v in self.variables.items():
            if name not in rows:
                shape, role = known_shape(v.shape), self._role(name, "weight")
                rows[name] = Tensor(name=name, shape=shape, dtype=v.dtype, collection=v.collection, role=role)
        return tuple(rows.values())

    @cached_property
    def missing(self) -> Sequence[Tensor]:
        """A local variable is not meant to be stored, and in an undamaged file an entry holds all that was saved."""
        listed = set() if self.damage else {tensor.name for tensor in self.tensors}
        return [row for row in self.rows if not row.stored and row.collection != "local" and row.name not in listed]

    @cached_property
    def wanted(self) -> Sequence[Wanted] | None:
        if self.graph_file is None or (self.is_frozen and not self.variables):
            return None
        return [
            Wanted(self.native_name(name), variable.shape, variable.collection)
            for name, variable in self.variables.items()
            if variable.collection != "local" and name not in self.optimizer_names
        ]

    @cached_property
    def graph(self) -> Graph | None:
        if self.graph_file is None:
            return None
        rows = {node: name for name, variable in self.variables.items() for node in variable.nodes}
        if self.is_frozen:
            rows |= {tensor.name: tensor.name for tensor in self.tensors}
        return graph_view(self.graph_file.meta, rows, self.by_name)

    shapes_extra = "onnx"

    def infer(self, inputs: InputShapes) -> Inference | None:
        return self._inferred(inputs) if inputs else self._declared_inference

    @cached_property
    def _declared_inference(self) -> Inference | None:
        return self._inferred({})

    def _inferred(self, inputs: InputShapes) -> Inference | None:
        """None without the extra `onnx`, whose rules find the shapes."""
        if self.graph_file is None or self.graph is None or find_spec("onnx") is None:
            return None
        from .lowering.inference import infer  # start-up should not wait for the lowerings

        return infer(self.name, self.graph_file, self.graph, {row.name: row for row in self.rows}, inputs)

    @property
    def graph_dtypes(self) -> Mapping[str, str]:
        typed = self.by_name if self.is_frozen else self.variables
        return {name: item.dtype for name, item in typed.items() if item.dtype}

    @property
    def saved_objects(self) -> Sequence[SavedObject]:
        graph = self.store and self.store.object_graph
        return Objects(graph).as_saved() if graph else ()

    def native_name(self, name: str) -> str:
        bare = name.removesuffix(":0")
        return f"{bare}:0" if self._names_have_outputs else bare

    @cached_property
    def _names_have_outputs(self) -> bool:
        """TensorLayer calls a variable by its tensor, `fc/W:0`, and a Saver by its node."""
        if self.store is None or self.store.is_saver_format:
            return False
        return all(tensor.name.endswith(":0") or tensor.name.isdecimal() for tensor in self.tensors)

    def facts(self) -> dict[str, str]:
        """Paths are relative to the checkpoint's folder, since a report is sent on."""
        graph, store = self.graph_file, self.store
        is_saved_model = graph is not None and graph.kind == "SavedModel"
        graph_title = f"TensorFlow {graph.kind}" if graph else "TensorFlow"
        facts = {"Format": store.title if store and not is_saved_model else graph_title}
        if graph and (version := graph.meta.meta_info_def.tensorflow_version):
            facts["Written by"] = f"TensorFlow {version}"
        if graph and is_saved_model:
            facts["Restore path"] = graph.name.rpartition("/")[0] or "."
            facts["Tags"] = "; ".join(", ".join(map(str, meta.meta_info_def.tags)) for meta in graph.metas)
        elif store and store.is_saver_format:
            facts["Restore path"] = store.path
        return facts | (store.facts() if store else {})

    def trial(self, inputs: InputShapes) -> Trial | None:
        file, graph, store = self.graph_file, self.graph, self.store
        ends = [(graph.nodes[edge.node].name, edge.output) for edge in graph.outputs] if graph else []
        return Trial.beside(
            __file__,
            self._feeds(file, [name for name, _ in ends], inputs) if file and ends else None,
            store=store and store.path,
            is_saver_format=bool(store and store.is_saver_format),
            is_npz=isinstance(store, NpzStore),
            is_pickled=isinstance(store, NpzStore) and store.is_pickled(self.tensors),
            graph=file and file.name,
            kind=file and file.kind,
            is_text=bool(file and file.is_text),
            is_object_model=bool(file and file.meta.HasField("object_graph_def")),
            tags=list(file.meta.meta_info_def.tags) if file else [],
            fetches=[f"{name}:{output}" for name, output in ends],
        )

    def part_trial(self, request: Request, feeds: Mapping[str, np.ndarray]) -> Trial | None:
        """A session feeds and fetches any node, and runs the signatures of TensorFlow 2 as well."""
        trial = self.trial({})
        assert trial and self.graph_file
        tags = list(serving_meta(self.graph_file).meta_info_def.tags)
        fetches = [name if ":" in name else f"{name}:0" for name in request.outputs]
        job = {**trial.job, "is_object_model": False, "tags": tags, "fetches": fetches}
        return replace(trial, job=job, feeds={**feeds, **request.constants})

    def _feeds(self, file: GraphFile, outputs: list[str], inputs: InputShapes) -> dict[str, np.ndarray] | None:
        """None unless the outputs follow from stored variables and placeholders of known sizes, the batch aside."""
        nodes, needed = file.nodes, ancestors(file.nodes, outputs)
        unstored = {node for name, v in self.variables.items() if not self.tensor(name).stored for node in v.nodes}
        if needed & unstored or any("Queue" in nodes[name].op for name in needed):
            return None
        placeholders = (nodes[name] for name in sorted(needed) if nodes[name].op == "Placeholder")
        specs = [input_spec(file.meta, node) for node in placeholders]
        ranges = index_ranges({name: nodes[name] for name in needed}, {spec.name: spec.dtype for spec in specs})
        return seeded_inputs(specs, inputs, ranges)

    def outputs(self) -> list[Output]:
        graph, state = self._written_graph, self._written_state
        return [
            *([graph.output()] if graph else []),
            *(self.store.outputs(self.tensors) if self.store else []),
            *([state.output()] if state else []),
            *(Output.copied(name, source) for name, source in self.extras.items()),
        ]

    @cached_property
    def _written_graph(self) -> GraphFile | None:
        if self.graph_file and isinstance(self.store, V1Store):  # it becomes a bundle, which the old Saver has to read
            return self.graph_file.edited(saver.upgrade)
        return self.graph_file

    @cached_property
    def _written_state(self) -> StateFile | None:
        """One that works now would, beside an export, lead to the source or to nothing."""
        state, store = self.state, self.store
        if state and store and state.leads_there and state.paths != [store.path]:
            return state.naming_only(store.path)
        return state

    def parts(self) -> list[Part]:
        graph, state = self._written_graph, self._written_state
        home = graph.home if graph else ""
        return [
            *(graph_parts(graph) if graph else []),
            *(self.store.parts(self.tensors) if self.store else []),
            *([Part("file", state.name, state.paths)] if state else []),
            *(file_part(name.removeprefix(home), source) for name, source in self.extras.items()),
        ]

    def notes(self) -> Mapping[str, object]:
        version = self.graph_file and self.graph_file.meta.meta_info_def.tensorflow_version
        return {**({"tensorflow_version": version} if version else {}), **counters(self.tensors if self.store else ())}

    def export_losses(self) -> list[Loss]:
        losses = self.store.export_losses(self.tensors) if self.store else []
        if self.state and self._written_state is not self.state:
            wording = "The other paths in the state file `{}`: it names only the checkpoint that is exported."
            losses.append(Loss("metadata", wording, [self.state.name]))
        if self.strays:
            wording = "The files {}, which lie in the SavedModel's folder and are no part of it."
            losses.append(Loss("file", wording, self.strays))
        if self.is_unlisted:
            wording = "Any files in {} that its graph does not name: the server does not list that folder."
            losses.append(Loss("file", wording, [self.name]))
        return losses

    def renamed(self, names: Mapping[str, str]) -> Self:
        return self.renamed_by(renaming.with_scopes(names))

    def renamed_by(self, rename: renaming.Renamer) -> Self:
        graph, names = self.graph_file, renaming.new_tensor_names(names_of(self.tensors), rename)
        # Tensors that the graph does not know are being renamed to fit it, so then the graph stays.
        if graph and (self.is_frozen or not names or not names.keys().isdisjoint(self.variables)):
            graph = renaming.renamed_graph(graph, rename)
            if self.is_frozen:
                return self.with_frozen_graph(graph)
        tensors = tuple(replace(t, name=names[t.name]) if t.name in names else t for t in self.tensors)
        return replace(self, tensors=tensors, graph_file=graph, store=self.store and self.store.renamed(names))

    def with_names_of(self, places: Mapping[str, Wanted]) -> Self:
        names = {name: place.name for name, place in places.items() if name != place.name}
        if self.is_frozen:
            return self.renamed(names)
        return replace(super().with_names_of(places), store=self.store and self.store.renamed(names))

    def without(self, names: Collection[str]) -> Self:
        if self.is_frozen and names:
            raise FixRefusedError("these tensors are nodes of the graph, which cannot do without them.")
        if self.store:
            self.store.check_removal(self.tensors, names)
        return super().without(names)

    def without_graph(self) -> Contents:
        """A SavedModel is none without its graph, and a frozen graph is where the tensors are."""
        if self.graph_file and self.graph_file.kind in ("GraphDef", "SavedModel"):
            return super().without_graph()
        return replace(self, graph_file=None)

    def salvaged(self) -> Self:
        """All that is whole stays, to be converted, even where it cannot be written back."""
        return replace(self, tensors=tuple(t for t in self.tensors if t.stored or self.is_frozen), damage=())

    def with_values(self, tensors: Mapping[str, Tensor]) -> Self:
        if self.graph_file and self.is_frozen:
            held = dict(self.graph_file.held)

            def put(meta: Message) -> None:
                for node in meta.graph_def.node:
                    if node.name in tensors:
                        if node.op != "Const":
                            raise FixRefusedError(f"{node.name} is a variable, and a bare graph stores only constants.")
                        node.attr["value"].tensor.CopyFrom(to_proto(tensors[node.name], held))

            return self.with_frozen_graph(replace(self.graph_file.edited(put), held=held))
        if self.store is None:
            raise FixRefusedError("there is no readable file of tensors to add to. Open the other checkpoint itself.")
        known = {tensor.name for tensor in self.tensors}
        result = super().with_values(
            {name if name in known else self.native_name(name): t for name, t in tensors.items()}
        )
        new = (name for name in tensors if name not in known and name in self.variables)
        added = [replace(self.variables[name], key=self.native_name(name)) for name in new]
        if added and self.graph_file and self.store.is_saver_format:
            return replace(result, graph_file=self.graph_file.edited(lambda meta: saver.include(meta, added)))
        return result

    def as_own_tensor(self, name: str, tensor: Tensor) -> Tensor:
        """A bundle's tensor keeps its record, which holds its exact type code, and an HDF5 weight its place."""
        if isinstance(old := self.by_name.get(name), Hdf5Tensor):
            return replace(old, shape=tensor.shape, dtype=tensor.dtype, data=tensor.dense())
        if isinstance(tensor, BundleTensor):
            return replace(tensor, name=name, slot=None)
        return super().as_own_tensor(name, tensor)

    def with_graph(self, graph: GraphFile) -> Self:
        """The tensors of a bare graph follow it."""
        return self.with_frozen_graph(graph) if self.is_frozen else replace(self, graph_file=graph)

    def with_frozen_graph(self, graph: GraphFile) -> Self:
        """Nothing but this bare graph, and its constants."""
        return replace(self, graph_file=graph, tensors=constants(graph, graph.name), store=None, state=None, extras={})

    def _row(self, tensor: Tensor) -> Tensor:
        variable, role = self.variables.get(tensor.name), self._role(tensor.name, tensor.role)
        collection = variable.collection if variable else None
        if role == tensor.role and collection == tensor.collection:
            return tensor
        return replace(tensor, collection=collection, role=role, slot=self.optimizer_names.get(tensor.name))

    def _role(self, name: str, stored: Role) -> Role:
        if name in self.optimizer_names:
            return "optimizer"
        may_match = "ing_" in name or "pop_" in name  # many times quicker than the search
        return "statistic" if may_match and STATISTIC.search(name) else stored


def _as_npz(name: str, tensors: Sequence[Tensor], source: Contents) -> TFContents:
    return TFContents(name=name, members=(name,), tensors=tuple(tensors), store=NpzStore(path=name, layout="named"))


CONVERTER = Converter("npz", "NumPy npz", (".npz",), is_npz_type, _as_npz, ("numpy", "tensorlayer"))
