"""What a TensorFlow release finds wrong when it imports a graph."""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from graphlib import CycleError, TopologicalSorter

from ....wire.protobuf import Message
from .functions import called_by
from .graph_file import GraphFile, attribute, node_name
from .releases import Release, releases
from .variables import COLLECTIONS, variable_defs
from .wiring import Fault, Form, FormFeeds, ValueForVariable, forms_of, operator_faults

_PYTHON_CALLS = ("PyFunc", "PyFuncStateless", "EagerPyFunc")


class Import:
    """Of a file's first graph. What no release changes is worked out once."""

    def __init__(self, file: GraphFile) -> None:
        self._file, self._meta = file, file.meta
        self._found: dict[Release, list[Fault]] = {}

    def faults(self, release: Release) -> list[Fault]:
        if release not in self._found:
            self._found[release] = list(self._faults(release))
        return self._found[release]

    def _faults(self, release: Release) -> Iterator[Fault]:
        versions = self._meta.graph_def.versions
        if versions.min_consumer > release.graph_version or release.graph_version in versions.bad_consumers:
            yield Fault(f"the graph excludes its version of the format, {release.graph_version}", ())
        if self._meta.HasField("object_graph_def") and not release.name.startswith("1."):
            # tf.saved_model.load imports every function, and not the graph around them.
            top, inner = [], self._function_forms
        else:
            top, inner = self._wiring.forms, self._called_forms
            yield from self._structure
            yield from self._wiring.faults(release)
        own = {function.signature.name for function in self._meta.graph_def.library.function}
        for forms, defaults in ((top, self._defaults), (inner, {})):
            for form in (form for form in forms if form.node.op not in own):
                if form.node.op in release.operators:
                    yield from operator_faults(form, release, versions.producer, defaults)
                    yield from _needs_more_than_the_file(form)
                elif any(form.node.op in other.operators for other in releases()):
                    yield Fault(f"it has no operator {form.node.op}", form.names, operator=form.node.op)
                else:
                    yield Fault(
                        f"{form.node.op} is none of its own operators, so it needs a library", form.names, False
                    )

    @cached_property
    def values_for_variables(self) -> list[ValueForVariable]:
        """Every release refuses these."""
        return self._wiring.values_for_variables(releases()[-1])

    @cached_property
    def _wiring(self) -> FormFeeds:
        return FormFeeds(self._file)

    @cached_property
    def _function_forms(self) -> list[Form]:
        return forms_of(node for function in self._meta.graph_def.library.function for node in function.node_def)

    @cached_property
    def _called_forms(self) -> list[Form]:
        """A function is looked at only when it runs, and the one that saves does not."""
        saving = node_name(self._meta.saver_def.save_tensor_name)
        functions = called_by(self._meta, (node for node in self._meta.graph_def.node if node.name != saving))
        return forms_of(node for function in functions for node in function.node_def)

    @cached_property
    def _defaults(self) -> dict[tuple[str, str], Message]:
        operators = self._meta.meta_info_def.stripped_op_list.op
        return {(op.name, a.name): a.default_value for op in operators for a in op.attr if a.HasField("default_value")}

    @cached_property
    def _structure(self) -> list[Fault]:
        nodes, counts = self._file.nodes, Counter(name for form in self._wiring.forms for name in form.names)
        partners = {
            place[5:].decode(errors="replace")
            for node in nodes.values()
            if "_class" in node.attr
            for place in attribute(node, "_class").list.s
            if place.startswith(b"loc:@")
        }
        faults = {
            "several nodes have one name": [name for name, count in counts.items() if count > 1],
            "nodes are to be placed with one that is absent": sorted(partners - nodes.keys()),
            "a collection or the Saver names a node that is absent": sorted(set(self._named()) - nodes.keys()),
            "nodes wait for each other in a circle": self._cycle(),
        }
        return [Fault(text, names) for text, names in faults.items() if names]

    def _named(self) -> Iterator[str]:
        meta = self._meta
        texts = [meta.saver_def.filename_tensor_name, meta.saver_def.restore_op_name]
        texts += [text for collection in meta.collection_def.values() for text in collection.node_list.value]
        for definition in (each for name in COLLECTIONS.values() for each in variable_defs(meta, name)):
            texts += [definition.variable_name, definition.initializer_name, definition.snapshot_name]
            texts.append(definition.initial_value_name)
        return (node_name(text) for text in texts if text)

    def _cycle(self) -> list[str]:
        """A loop is closed by NextIteration, and by nothing else."""
        sources, nodes = self._file.sources, self._file.nodes
        seen, late = set[str](), dict[str, list[str]]()  # in a graph that is in order, no node is late
        for name, inputs in sources.items():
            if all(source in seen for source, _ in inputs) or nodes[name].op.endswith("NextIteration"):
                seen.add(name)
            else:
                late[name] = [source for source, _ in inputs]
        try:
            TopologicalSorter(late).prepare()
        except CycleError as error:
            return list(error.args[1][1:])
        return []


def _needs_more_than_the_file(form: Form) -> Iterator[Fault]:
    node = form.node
    if node.op in _PYTHON_CALLS:
        yield Fault(f"{node.op} calls Python code, which is not in the file", form.names, is_certain=False)
    elif node.op == "DeserializeIterator":
        yield Fault("an iterator is restored only once the program has initialised it", form.names, is_certain=False)
