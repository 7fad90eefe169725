"""A graph's nodes grouped by all that an import looks at, so that each group is compared with a release only once."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ....wire.protobuf import Message
from ..schema import REFERENCE, dtype_name
from .graph_file import GraphFile, attribute
from .releases import Argument, Operator, Release, is_at_default

_BULKY = ("value", "shape", "shared_name")  # attributes that differ from node to node, and that no operator restricts
_RESOURCE = 20  # the type of a handle to a variable
_FROZEN = ("Const", "Identity", "Switch", "Enter")  # what a frozen variable is, and what hands it on
_MOST_TENSORS = 1 << 20  # of one node


@dataclass(eq=False)
class Form:
    """Nodes with one operator and the same attributes. `node` is the first, and stands for them all."""

    node: Message
    names: list[str] = field(default_factory=list)


class Fault(NamedTuple):
    """`text` follows the nodes' names in a sentence. Without `is_certain`, the import may well succeed."""

    text: str
    nodes: Sequence[str]
    is_certain: bool = True
    attribute: str = ""  # as `Op.name`, if the fault is that the release does not know it
    operator: str = ""  # if the fault is that the release lacks it


class ValueForVariable(NamedTuple):
    """An input that has to be a variable, and is given a plain value of the type `code`."""

    node: str
    slot: int
    code: int
    is_resource: bool


def forms_of(nodes: Iterable[Message]) -> list[Form]:
    forms: dict[tuple[str, frozenset[tuple[str, bytes]]], Form] = {}
    for node in nodes:
        values = node.attr
        public = (name for name in values if name[:1] != "_")
        key = node.op, frozenset((n, b"" if n in _BULKY else values[n].SerializeToString()) for n in public)
        (forms.get(key) or forms.setdefault(key, Form(node))).names.append(node.name)
    return list(forms.values())


def operator_faults(
    form: Form, release: Release, producer: int, defaults: Mapping[tuple[str, str], Message]
) -> Iterator[Fault]:
    """Of an operator that the release has. An attribute that is at its value in `defaults` is taken off on import."""
    node, operator = form.node, release.operator(form.node.op)
    assert operator
    if 0 < operator.removed_in <= producer:
        yield Fault(f"{node.op} was removed in version {operator.removed_in} of the graph format", form.names)
    if not operator.runs_on_cpu:
        yield Fault(f"{node.op} does not run on a CPU there", form.names, is_certain=False)
    for name in sorted(node.attr):
        if name[:1] != "_" and name not in operator.attributes and defaults.get((node.op, name)) != node.attr[name]:
            text = f"its {node.op} has no attribute {name}"
            if release.name.startswith("1."):
                yield Fault(text, form.names, attribute=f"{node.op}.{name}")
            elif not is_at_default(node, name):
                yield Fault(f"{text}, and passes over it, which may change the results", form.names, is_certain=False)
    for name, declared in operator.attributes.items():
        value = attribute(node, name)
        types = [*value.list.type, *([value.type] if value.HasField("type") else [])]
        words = [*value.list.s, *([value.s] if value.HasField("s") else [])]
        if name not in node.attr and declared.default is None:
            yield Fault(f"{node.op} needs the attribute {name}", form.names)
        for item in (*types, *words):
            is_newer = isinstance(item, int) and item % REFERENCE > release.last_type
            if is_newer or (declared.allowed and item not in declared.allowed):
                shown = _type_text(item) if isinstance(item, int) else item.decode(errors="replace")
                yield Fault(f"its {node.op} does not take {name}={shown}", form.names)


class FormFeeds:
    """Which forms feed which, for the nodes at the top of a graph."""

    def __init__(self, file: GraphFile) -> None:
        self.forms = forms_of(file.meta.graph_def.node)
        form_of = {name: form for form in self.forms for name in form.names}
        self._feeds = defaultdict[tuple[Form, tuple[tuple[Form | None, int], ...]], list[str]](list)
        for name, inputs in file.sources.items():
            sources = tuple((form_of.get(source), output) for source, output in inputs if output >= 0)
            self._feeds[form_of[name], sources].append(name)

    def faults(self, release: Release) -> Iterator[Fault]:
        """Inputs of the wrong number or type. Operators that the release lacks are passed over."""
        return (each for each in self._mismatches(release) if isinstance(each, Fault))

    def values_for_variables(self, release: Release) -> list[ValueForVariable]:
        """What freezing leaves behind, which is not among `faults`."""
        return [each for each in self._mismatches(release) if isinstance(each, ValueForVariable)]

    def _mismatches(self, release: Release) -> Iterator[Fault | ValueForVariable]:
        operators = {form: release.operator(form.node.op) for form in self.forms}
        outputs = {form: _types(form.node, op, op.outputs) for form, op in operators.items() if op}
        for (form, sources), names in self._feeds.items():
            operator, op = operators[form], form.node.op
            if operator is None or (wanted := _types(form.node, operator, operator.inputs)) is None:
                continue
            if len(wanted) != len(sources):
                yield Fault(f"{op} takes {len(wanted):,} inputs, and is given {len(sources):,}", names)
                continue
            for slot, ((source, output), code) in enumerate(zip(sources, wanted, strict=True)):
                if source is None or (given := outputs.get(source)) is None:
                    continue
                if output >= len(given):
                    yield Fault(f"{op} is given output {output} of a {source.node.op}, which has no such output", names)
                elif code == given[output] + REFERENCE or (
                    code == _RESOURCE and source.node.op in _FROZEN and given[output] != code
                ):
                    yield from (ValueForVariable(name, slot, given[output], code == _RESOURCE) for name in names)
                elif code not in (given[output], given[output] % REFERENCE):
                    found = f"{_type_text(given[output])} from a {source.node.op}"
                    yield Fault(f"{op} takes {_type_text(code)}, and is given {found}", names)


def _types(node: Message, operator: Operator, arguments: Sequence[Argument]) -> list[int] | None:
    """The type of each tensor. None if an attribute that tells is absent."""

    def setting(name: str, field: str) -> int | None:
        value = node.attr[name] if name in node.attr else operator.attributes[name].default
        return None if value is None else int(getattr(value, field))

    codes: list[int] = []
    for is_reference, counter, type in arguments:
        count, code = setting(counter, "i") if counter else 1, int(type) if type.isdecimal() else setting(type, "type")
        if count is None or code is None or count > _MOST_TENSORS:
            return None
        found = [code] * count if code else attribute(node, type).list.type
        codes += [each % REFERENCE + REFERENCE if is_reference else each for each in found]
    return codes


def _type_text(code: int) -> str:
    name = dtype_name(code) or f"type {code}"
    return f"a variable of {name}" if code > REFERENCE else name
