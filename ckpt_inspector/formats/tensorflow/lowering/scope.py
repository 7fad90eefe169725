"""Lowers what a value of a graph, or of one call of a function, depends on, and nothing else."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ....core.dtypes import is_numeric
from ....core.source import Source
from ....core.tensor import PartialShape, Tensor
from ....core.text import listed
from ....translation.emitting import NEEDS_RANK, OnnxNode, Refusal, Value
from ....translation.translated import Obstacle
from ....wire.protobuf import Message
from ..graphs.graph_file import attribute, nodes_by_name
from ..graphs.variables import partitions
from .augmentation import augmentations
from .facts import Facts
from .lists import TensorList
from .node import NEEDS_CONSTANT, Translation
from .signatures import definition, output_types
from .table import SHAPE_RULES, all_translators
from .updates import UPDATE, awaited_updates, reads_updated

DEAD = Value("", "bool")  # on the branch of a Switch that is not taken
UNTRANSLATED = "Untranslated"  # stands for an obstacle among the ONNX nodes, and counts only if an output needs it
UPDATES_IN_LOOP = "changes a variable from step to step"

# What a rule raises where the inputs or the attributes are not of the kinds that its operator defines.
_MISFITS = (ValueError, LookupError, TypeError, AttributeError, ArithmeticError)
_DEEPEST_CALL = 48
# A function's nodes name each other's outputs. These serve where the file does not list its operators.
_RESULTS = (
    ("y", "batch_mean", "batch_variance", "reserve_space_1", "reserve_space_2", "reserve_space_3"),
    ("values", "indices"),
    ("output_false", "output_true"),
    ("output", "value_index"),
    ("output", "argmax"),
    ("y", "idx", "count"),
    ("out", "idx"),
    ("loss", "backprop"),
    ("output_handle", "tensor"),
    ("tensor", "lengths"),
    ("selected_indices", "valid_outputs"),
)


@dataclass
class Lowering:
    """What all scopes of one graph share."""

    meta: Message
    facts: Facts
    tensors: Mapping[str, Tensor]  # by the name of their node in the graph itself
    held: Mapping[str, Source]  # as in `GraphFile`
    inputs: list[Value] = field(default_factory=list)  # the placeholders that were met
    obstacles: dict[str, Obstacle] = field(default_factory=dict)  # by the name of a value that stands for one
    doubtful: set[str] = field(default_factory=set)  # the values of which an obstacle may hide the shape
    changes: list[str] = field(default_factory=list)
    lists: dict[str, TensorList] = field(default_factory=dict)  # by the name of their handle
    keeps_loops: bool = False  # and makes no LSTM or GRU of them
    around: list[str] = field(default_factory=list)  # the operators of the loops and conditions being lowered
    updates: list[str] = field(default_factory=list)  # the nodes that would change variables in a run
    named: dict[tuple[str, int], Value] = field(default_factory=dict)  # the values of every scope, by node and output
    inner_cuts: dict[tuple[str, int], Value] = field(default_factory=dict)  # inputs and constants inside functions

    def __post_init__(self) -> None:
        self.functions = {each.signature.name: each for each in self.meta.graph_def.library.function}
        listed_ops = self.meta.meta_info_def.stripped_op_list.op
        self.outer_names = {node.name for node in self.meta.graph_def.node}
        self.parts = partitions(self.meta)
        self.results = {op.name: [result.name for result in op.output_arg] for op in listed_ops}

    def root(self, bound: Mapping[tuple[str, int], Value]) -> "Scope":
        return Scope(self, nodes_by_name(self.meta), bound)


class Scope:
    """`values` are by node and output. Those that are `bound` from the start cut the graph above them."""

    def __init__(
        self,
        lowering: Lowering,
        nodes: Mapping[str, Message],
        bound: Mapping[tuple[str, int], Value],
        prefix: str = "",
        depth: int = 0,
    ) -> None:
        self.lowering, self.nodes, self.prefix, self.depth = lowering, nodes, prefix, depth
        self.facts = lowering.facts
        self.values = dict(bound)
        self.last_values: dict[str, Value] = {}  # of the variables of loops, by their Switch
        self.skipped: Mapping[str, tuple[str, str]] = {}  # as `augmentations` gives them
        self._done: set[str] = set()

    def edge(self, text: str) -> tuple[str, int]:
        """The node and the output that `n`, `n:k` or, in a function, `n:result:k` names."""
        name, *rest = text.split(":")
        output = int(rest[-1][:9]) if rest and rest[-1].isdecimal() else 0
        if len(rest) == 2 and name in self.nodes:
            op = self.nodes[name].op
            if (operator := definition(op)) and len(operator.outputs) > 1:
                names = (self.lowering.results.get(op, ()), *_RESULTS)
                output += next((each.index(rest[0]) for each in names if rest[0] in each), len(operator.outputs))
        return name, output

    def sources(self, node: Message) -> list[str]:
        """The inputs that carry values."""
        if node.name in self.skipped:
            return [self.skipped[node.name][1]]
        return [text for text in node.input if not text.startswith("^")]

    def producer(self, text: str) -> Message | None:
        """None if the graph is cut there."""
        name, output = self.edge(text)
        return None if (name, output) in self.values and name not in self._done else self.nodes.get(name)

    def value(self, text: str) -> Value:
        edge = self.edge(text)
        pending, entered = [edge], set[str]()
        while pending:  # a graph can be deeper than Python's stack
            name = pending[-1][0]
            if pending[-1] in self.values or name in self._done or name not in self.nodes:
                pending.pop()
            elif name not in entered:
                entered.add(name)
                pending += [e for e in map(self.edge, reversed(self._awaited(self.nodes[name]))) if e[0] not in entered]
            else:
                self._lower(self.nodes[name])
        return self._lowered(text)

    def call(self, function: str, arguments: Sequence[Value], prefix: str | None = None) -> list[Value]:
        """Inline a function of the graph's library."""
        body = self.lowering.functions.get(function)
        if body is None or len(body.signature.input_arg) != len(arguments):
            raise Refusal(f"calls {function}, and the graph has no such function of {len(arguments)} arguments")
        if self.depth >= _DEEPEST_CALL:
            raise Refusal("calls a function that calls itself")
        bound = {(each.name, 0): value for each, value in zip(body.signature.input_arg, arguments, strict=True)}
        nodes = {node.name: node for node in body.node_def}
        for edge in (edge for edge in self.lowering.inner_cuts if edge[0] in nodes):
            if edge in self.lowering.named or self.lowering.around:
                raise Refusal(f"calls {function} more than once, so {edge[0]} names several values")
            bound[edge] = self.lowering.named[edge] = self.lowering.inner_cuts[edge]
        if updates := [node.name for node in body.node_def if UPDATE.fullmatch(node.op)]:
            if {"While", "StatelessWhile"}.intersection(self.lowering.around):
                raise Refusal(UPDATES_IN_LOOP)
            self.lowering.updates += updates
        inner = Scope(self.lowering, nodes, bound, self.prefix if prefix is None else prefix, self.depth + 1)
        inner.skipped = augmentations(nodes, list(body.ret.values()))
        return [inner.value(body.ret.get(result.name, "")) for result in body.signature.output_arg]

    def _awaited(self, node: Message) -> list[str]:
        translator = all_translators().get(node.op)
        return [*self._pivots(node), *([] if translator and translator.is_lazy else self.sources(node))]

    def _pivots(self, node: Message) -> list[str]:
        """A node without inputs belongs to a branch by waiting for the Identity of a Switch."""
        awaited = (self.nodes.get(text[1:]) for text in node.input if text.startswith("^"))
        return [
            each.name
            for each in awaited
            if each and each.op == "Identity" and each.input
            if (source := self.producer(each.input[0])) and source.op == "Switch"
        ]

    def _lowered(self, text: str) -> Value:
        name, output = edge = self.edge(text)
        if edge in self.values:
            return self.values[edge]
        if self.values.get((name, -1)) is DEAD:
            return DEAD
        node = self.nodes.get(name)
        cause = "is absent" if node is None else f"has no output {output}" if name in self._done else "feeds itself"
        return self.obstacle(name, node.op if node else "A node", cause, [], [("float32", None)])[0]

    def _lower(self, node: Message) -> None:
        awaited = [self._lowered(text) for text in self._awaited(node)]
        inputs = awaited[len(self._pivots(node)) :]
        dead = [value is DEAD for value in awaited]
        if any(dead) and (node.op not in ("Merge", "RefMerge") or all(value is DEAD for value in inputs)):
            self.values[node.name, -1] = DEAD
        else:
            outputs = self._outputs(Translation(self, node, inputs))
            if any(value.name in self.lowering.doubtful for value in inputs):
                self.lowering.doubtful.update(v.name for v in outputs if v.name not in self.facts.builder.constants)
            for k, value in enumerate(outputs):
                self.values.setdefault((node.name, k), value)
                self._publish((node.name, k), value)
                if value.shape is not None:
                    self.facts.shapes[value.name] = value.shape
        self._done.add(node.name)

    def _publish(self, edge: tuple[str, int], value: Value) -> None:
        """A name that several calls have stands for no value, and neither does one inside a loop."""
        named = self.lowering.named
        if not self.lowering.around and not (self.depth and edge[0] in self.lowering.outer_names):
            named[edge] = DEAD if self.depth and edge in named else value

    def _outputs(self, t: Translation) -> list[Value]:
        node, dtypes = t.node, output_types(t.node)
        try:
            given = self._translated(t)
        except Refusal as refusal:
            cause = str(refusal)
            is_doubtful = any(value.name in self.lowering.doubtful for value in t.inputs)
            if is_doubtful and (cause == NEEDS_RANK or cause.startswith(NEEDS_CONSTANT)):
                cause = ""  # the obstacle above it is the one to report
            count = max(len(attribute(node, "_output_shapes").list.shape), 8)
            kinds = dtypes if dtypes is not None else [t.inputs[0].dtype if t.inputs else "float32"] * count
            shapes = [*self._shapes(t), *[None] * len(kinds)]
            return self.obstacle(node.name, node.op, cause, t.inputs, list(zip(kinds, shapes, strict=False)))
        if dtypes is None:
            return [value for value in given if value]
        outputs = []
        for k, dtype in enumerate(dtypes):
            value = given[k] if k < len(given) else None
            if value is None:
                cause = f"has no translation for its output {k}"
                value = self.obstacle(node.name, node.op, cause, t.inputs, [(dtype, None)])[0]
            elif value is not DEAD and is_numeric(dtype) and is_numeric(value.dtype):
                try:
                    value = t.cast(value, dtype)
                except Refusal as refusal:
                    value = self.obstacle(node.name, node.op, str(refusal), t.inputs, [(dtype, None)])[0]
            outputs.append(value)
        return outputs

    def _translated(self, t: Translation) -> Sequence[Value | None]:
        op = t.node.op
        if t.node.name in self.skipped:
            layer = self.skipped[t.node.name][0]
            t.report(f"Left out {layer}, as Keras's predict() does. The SavedModel itself applies it at random.")
            return t.inputs
        if updates := awaited_updates(self.nodes, t.node):
            if reads_updated(t.node, updates):
                raise Refusal("reads a variable that the same run has changed")
            self.lowering.updates += [update.name for update in updates]
        if op in self.lowering.functions:
            return self.call(op, t.inputs)
        if (translator := all_translators().get(op)) is None:
            raise Refusal("has no translation")
        try:
            result = translator.rule(t)
        except _MISFITS as error:
            raise Refusal(f"has inputs or attributes that do not fit it ({error})") from error
        if unread := t.unread(translator.ignored):
            raise Refusal(f"has no translation for {listed(unread)}")
        return [result] if isinstance(result, Value) else result

    def _shapes(self, t: Translation) -> Sequence[PartialShape | None]:
        try:
            return SHAPE_RULES[t.node.op](t) if t.node.op in SHAPE_RULES else ()
        except (Refusal, *_MISFITS):
            return ()

    def obstacle(
        self, name: str, op: str, cause: str, inputs: Sequence[Value], kinds: Sequence[tuple[str, PartialShape | None]]
    ) -> list[Value]:
        """Values of these types and shapes, which stand for what has no translation."""
        builder, lowering = self.facts.builder, self.lowering
        outputs = [Value(builder.fresh(f"{self.prefix}{name}/{UNTRANSLATED}"), *kind) for kind in kinds]
        names = [value.name for value in outputs]
        builder.nodes.append(OnnxNode(UNTRANSLATED, [value.name for value in inputs], names, {}))
        lowering.doubtful.update(names)
        if cause:
            lowering.obstacles |= dict.fromkeys(names, Obstacle(len(builder.nodes), self.prefix + name, op, cause))
        return outputs
