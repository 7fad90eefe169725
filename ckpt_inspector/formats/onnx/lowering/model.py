"""Lowers a whole model for a release: one walk gives the edit, and all that stands in its way.

`onnx.version_converter` is not used. It lacks the way down for most operators revised since opset 16, Identity among
them, and needs the model with its weights in one message.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from importlib import import_module

from ....core.source import Source
from ....core.text import counted, listed
from ....wire.protobuf import Message, refill, remove_from
from ..building import Builder
from ..examining import domain_of, examine, value_types
from ..releases import NEWEST, OLDEST, Release, opset_label
from ..tensors import all_tensors, defined, dtype_name, graphs, onnx_package, used_values
from .constants import Constants
from .expansions import expand
from .site import NoOlderFormError, Site
from .steps import REVIEWED, require_types, skip_idle_reduction, step_back, store_list_as_tensor

# The last element type, by its code, that each IR version has.
_LAST_TYPE = {8: 16, 9: 20, 10: 22, 11: 23, 12: 24, 13: 26, 14: 28}
_MOST_NESTING = 4  # of operators that are defined by others that are too new as well


class Lowering:
    """Edits `model` in place, when it is made. With `obstacles`, the model is left in no state to be used."""

    def __init__(self, model: Message, release: Release, files: Mapping[str, Source], file: str) -> None:
        self.changes: list[str] = []
        self._model, self._release, self._files, self._file = model, release, files, file
        self._onnx = onnx_package(file)
        self._stuck: dict[str, dict[str, None]] = defaultdict(dict)  # what has no older form, and where
        self._rewritten = Counter[str]()
        self._opsets: dict[str, int] = {}  # those that are being lowered, as they were
        self._lower_to(release)
        while not self._stuck and (lacking := release.without_kernel(model)):
            named = listed(f"{op} of opset {revision}" for op, revision in lacking.items())
            if (opset := min(lacking.values()) - 1) < OLDEST.opsets[""]:
                self._stuck[named] = {}
            else:
                self.changes.append(f"{release} has no kernel for {named}.")
                self._lower_to(replace(release, opsets={**release.opsets, "": opset}))
        self.changes += (
            f"Spelt out {op} in older operators, in {counted(n, 'node')}." for op, n in self._rewritten.items()
        )
        self._lower_ir_version()

    @property
    def obstacles(self) -> list[str]:
        return [f"{what} (in {listed(where)})" if where else what for what, where in self._stuck.items()]

    def _lower_to(self, release: Release) -> None:
        model, self._release = self._model, release
        self._lower_functions()
        self._opsets = {domain_of(each): each.version for each in model.opset_import if release.is_beyond(each)}
        self._lower_opsets()

    def _lower_functions(self) -> None:
        """A body has no types and may take its attributes from the caller, so it is lowered where it is called."""
        model, ir_version = self._model, self._release.ir_version
        lowered = {domain_of(each) for each in model.opset_import if self._release.is_beyond(each)}

        def too_new() -> list[str]:
            return [
                each.name
                for each in model.functions
                if any(map(self._release.is_beyond, each.opset_import))
                or any(domain_of(opset) in lowered for opset in each.opset_import)
                or (each.overload and ir_version < 10)
                or (each.attribute_proto and ir_version < 9)
            ]

        if too_new():
            before = len(model.functions)
            spell_out_defaults(model)
            model.CopyFrom(import_module("onnx.inliner").inline_local_functions(model))
            self.changes.append(f"Put the bodies of {counted(before, 'function')} in place of their calls.")
        if left := too_new():
            self._stuck["a function that cannot be inlined"] = dict.fromkeys(left)

    def _lower_opsets(self) -> None:
        model, limits, defs = self._model, self._release.opsets, self._onnx.defs
        used = {domain_of(node) for graph in graphs(model.graph) for node in graph.node}
        known = {"": defs.onnx_opset_version(), "ai.onnx.ml": defs.onnx_ml_opset_version()}
        for domain, version in list(self._opsets.items()):
            if domain and domain not in used:
                remove_from(model.opset_import, lambda each: each.domain == domain)  # noqa: B023
                self.changes.append(f"Dropped {opset_label(domain, version)}, which no node uses.")
            elif domain not in REVIEWED or version > known[domain]:
                self._stuck[f"{opset_label(domain, version)}, which onnx {self._onnx.__version__} does not know"] = {}
            else:
                continue
            del self._opsets[domain]
        if not self._opsets:
            return
        if model.training_info:
            self._stuck["training_info"] = {}
        needed = used_values(model.graph)
        for _ in range(_MOST_NESTING):
            if not any(self._is_absent(node) for graph in graphs(model.graph) for node in graph.node):
                break
            if not self._walk(self._expand):
                break
        self._walk(self._step_down)
        self._drop_constants(needed - used_values(model.graph))
        for opset in (each for each in model.opset_import if domain_of(each) in self._opsets):
            domain = domain_of(opset)
            self.changes.append(f"Lowered {opset_label(domain, opset.version)} to {limits[domain]}.")
            opset.version = limits[domain]
        if not self._stuck and (fault := examine(model, {}).fault):
            self._stuck[f"a node that is not valid once lowered: {fault}"] = {}

    def _walk(self, rewrite: Callable[[Site], list[Message] | None]) -> bool:
        """`rewrite` gives the nodes that replace one, if any do. Says whether any did."""
        types, fresh = value_types(self._model), Builder(self._model, self._release.opsets[""]).name

        def visit(graph: Message, outer: Constants | None) -> bool:
            constants = Constants(graph, outer, self._files, self._file)
            nodes, is_replaced, is_inner_replaced = list[Message](), False, False
            for node in graph.node:
                for attribute in node.attribute:
                    for body in [attribute.g] if attribute.HasField("g") else attribute.graphs:
                        is_inner_replaced |= visit(body, constants)
                op, replacement = node.op_type, None
                try:
                    if opset := self._opsets.get(domain_of(node)):
                        replacement = rewrite(Site(node, opset, types, constants.value_of, fresh, self._file))
                except NoOlderFormError as error:
                    self._stuck[f"{op} {error}".strip()][node.name or next(iter(node.output), op)] = None
                nodes += replacement or [node]
                is_replaced |= bool(replacement)
            if is_replaced:
                refill(graph.node, nodes)
            return is_replaced or is_inner_replaced

        return visit(self._model.graph, None)

    def _is_absent(self, node: Message) -> bool:
        """From the older opset. GroupNormalization of opset 18 is withdrawn, and meant something else."""
        domain = domain_of(node)
        if domain not in self._opsets:
            return False
        limit = self._release.opsets[domain]
        is_withdrawn = node.op_type == "GroupNormalization" and limit < 21
        return is_withdrawn or not self._onnx.defs.has(node.op_type, limit, domain)

    def _expand(self, site: Site) -> list[Message] | None:
        op, domain = site.node.op_type, domain_of(site.node)
        if not self._is_absent(site.node):
            return None
        if not self._onnx.defs.has(op, site.opset, domain):
            return None  # one that ONNX Runtime adds to the standard's domain, and does not revise
        expand(site, self._onnx.defs.get_schema(op, site.opset, domain))
        self._rewritten[op] += 1
        return site.added

    def _step_down(self, site: Site) -> list[Message] | None:
        node, domain, defs = site.node, domain_of(site.node), self._onnx.defs
        skip_idle_reduction(site)
        store_list_as_tensor(site)
        if self._is_absent(node) or not defs.has(op := node.op_type, site.opset, domain):
            return None  # `_expand` has spoken of it
        limit = self._release.opsets[domain]
        schema = first = defs.get_schema(op, site.opset, domain)
        while schema.since_version > limit and node.op_type == op:
            older = defs.get_schema(op, schema.since_version - 1, domain)
            step_back(site, schema, older)
            schema = older
        if schema is not first and node.op_type == op:
            require_types(site, schema)
        return [*site.added, node] if site.added else None

    def _drop_constants(self, names: set[str]) -> None:
        """Those that have become attributes. ONNX Runtime would warn of each."""
        for graph in graphs(self._model.graph):
            unused = names - {value.name for value in graph.input}
            remove_from(graph.initializer, lambda tensor: tensor.name in unused)  # noqa: B023
            remove_from(graph.node, lambda node: node.op_type == "Constant" and names.issuperset(node.output))
        given = {name for graph in graphs(self._model.graph) for name in defined(graph)}
        for graph in graphs(self._model.graph):
            remove_from(graph.value_info, lambda value: value.name in names and value.name not in given)

    def _lower_ir_version(self) -> None:
        model, limit = self._model, self._release.ir_version
        if model.ir_version <= limit:
            return
        if model.ir_version > NEWEST.ir_version:
            self._stuck[f"IR version {model.ir_version}, which ckpt_inspector does not know"] = {}
        for name, element in _element_types(model):
            if element > _LAST_TYPE[limit]:
                self._stuck[f"the type {dtype_name(element)}"][name or "a constant"] = None
        self.changes.append(f"Lowered IR version {model.ir_version} to {limit}.")
        model.ir_version = limit


def spell_out_defaults(model: Message) -> None:
    """The inliner leaves out an attribute that a call does not give, even where the function has a default."""
    defaults = {(each.domain, each.name, each.overload): each.attribute_proto for each in model.functions}
    for node in (node for scope in (model.graph, *model.functions) for graph in graphs(scope) for node in graph.node):
        given = {each.name for each in node.attribute}
        usual = defaults.get((node.domain, node.op_type, node.overload), ())
        node.attribute.extend(each for each in usual if each.name not in given)


def _element_types(model: Message) -> Iterator[tuple[str, int]]:
    yield from ((tensor.name, tensor.data_type) for tensor in all_tensors(model))
    for graph in graphs(model.graph):
        for value in (*graph.input, *graph.output, *graph.value_info):
            kind = value.type
            while (inner := kind.WhichOneof("value")) in ("sequence_type", "optional_type"):
                kind = getattr(kind, inner).elem_type
            yield value.name, kind.tensor_type.elem_type
