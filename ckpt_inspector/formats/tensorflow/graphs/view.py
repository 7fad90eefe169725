"""A TensorFlow graph as people see it."""

from collections.abc import Iterator, Mapping, Sequence

from ....analysis.scopes import find_scopes
from ....core.attributes import LazyAttributes
from ....core.bulk import in_bulk
from ....core.graph import Edge, Graph, InputSpec, Node, NodeKind
from ....core.tensor import Tensor
from ....wire.protobuf import Message
from .attributes import element_count, input_spec, read_attributes
from .dataflow import Dataflow
from .functions import possible_callees
from .graph_file import attribute
from .plumbing import INPUT_OP, find_plumbing
from .variables import VARIABLE_OPS

SMALL_CONSTANT = 64  # elements
_INIT_SIGNATURE = "__saved_model_init_op"


@in_bulk()
def graph_view(meta: Message, rows: Mapping[str, str], tensors: Mapping[str, Tensor]) -> Graph:
    """`rows` gives the table's row for the name of a node, and `tensors` the tensor of a row."""
    records = list(meta.graph_def.node)
    flow = Dataflow(records)
    parameters: dict[int, Tensor | None] = {}
    for position, (name, op) in enumerate(zip(flow.names, flow.ops, strict=True)):
        tensor = tensors.get(rows[name]) if name in rows else None
        if op in VARIABLE_OPS or (tensor and not (tensor.role == "constant" and _is_small(records[position]))):
            parameters[position] = tensor

    outputs = _signature_outputs(meta, flow)
    plumbing = find_plumbing(flow, meta, parameters, {edge.node for edge in outputs})
    for position, op in enumerate(flow.ops):
        if op == "Const" and position not in parameters and position not in plumbing and _is_small(records[position]):
            plumbing[position] = "constant"

    operators = [
        position
        for position, op in enumerate(flow.ops)
        if position not in parameters and position not in plumbing and not INPUT_OP.fullmatch(op)
    ]
    scopes = find_scopes(flow.names, flow.ops, flow.inputs, operators)
    library = _Library(meta)
    nodes = []
    for position, (record, name, op) in enumerate(zip(records, flow.names, flow.ops, strict=True)):
        is_input = INPUT_OP.fullmatch(op) and plumbing.get(position) != "saver"
        kind: NodeKind = "parameter" if position in parameters else "input" if is_input else "operator"
        nodes.append(
            Node(
                name=name,
                op=op,
                kind=kind,
                inputs=flow.inputs[position],
                after=flow.after[position],
                attrs=LazyAttributes(read_attributes, record),
                tensors=(rows[name],) if name in rows else (),
                subgraphs=library.called_by(record),
                scope=scopes[position],
                plumbing=plumbing.get(position),
            )
        )
    inputs = (input_spec(meta, records[position]) for position, node in enumerate(nodes) if node.kind == "input")
    return Graph(
        tuple(nodes), tuple(outputs or _sinks(nodes, flow)), tuple(inputs), "tensorflow", tuple(outputs.values())
    )


def _is_small(record: Message) -> bool:
    return element_count(attribute(record, "value").tensor) <= SMALL_CONSTANT


def _signature_outputs(meta: Message, flow: Dataflow) -> dict[Edge, str]:
    """Each with the first key that a signature has for it."""
    signatures = [meta.signature_def[key] for key in sorted(meta.signature_def) if key != _INIT_SIGNATURE]
    outputs: dict[Edge, str] = {}
    for signature in signatures:
        for key in sorted(signature.outputs):
            for edge in flow.edges([signature.outputs[key].name]):
                outputs.setdefault(edge, str(key))
    return outputs


def _sinks(nodes: Sequence[Node], flow: Dataflow) -> list[Edge]:
    """The model's operators whose results go to nothing but plumbing."""
    return [
        Edge(position)
        for position, node in enumerate(nodes)
        if node.kind == "operator" and node.inputs and not node.plumbing
        if all(nodes[consumer].plumbing for consumer in flow.consumers[position])
    ]


class _Library:
    """A graph's functions, each viewed when it is first asked for, since one may call itself."""

    def __init__(self, meta: Message) -> None:
        self._functions = {function.signature.name: function for function in meta.graph_def.library.function}
        self._views: dict[str, Graph] = {}

    def called_by(self, record: Message) -> Mapping[str, Graph]:
        if not self._functions:
            return {}
        return _Calls(self, [name for name in dict.fromkeys(possible_callees(record)) if name in self._functions])

    def view(self, name: str) -> Graph:
        if name not in self._views:
            self._views[name] = self._function_view(self._functions[name])
        return self._views[name]

    def _function_view(self, function: Message) -> Graph:
        arguments = [str(argument.name) for argument in function.signature.input_arg]
        flow = Dataflow(function.node_def, arguments)
        scopes = find_scopes(flow.names, flow.ops, flow.inputs, range(len(arguments), len(flow.names)))
        nodes = [Node(name=name, op="Placeholder", kind="input") for name in arguments]
        nodes += [
            Node(
                name=record.name,
                op=record.op,
                kind="operator",
                inputs=flow.inputs[position],
                after=flow.after[position],
                attrs=LazyAttributes(read_attributes, record),
                subgraphs=self.called_by(record),
                scope=scopes[position],
            )
            for position, record in enumerate(function.node_def, len(arguments))
        ]
        results = (function.ret.get(str(result.name), "") for result in function.signature.output_arg)
        return Graph(tuple(nodes), tuple(flow.edges(results)), tuple(map(InputSpec, arguments)), "tensorflow")


class _Calls(Mapping[str, Graph]):
    def __init__(self, library: _Library, names: Sequence[str]) -> None:
        self._library, self._names = library, names

    def __getitem__(self, name: str) -> Graph:
        if name not in self._names:
            raise KeyError(name)
        return self._library.view(name)

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)
