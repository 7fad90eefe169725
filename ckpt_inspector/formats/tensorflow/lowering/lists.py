"""A TensorArray or a TensorList, as one tensor whose rows are its items."""

from dataclasses import dataclass, replace

from ....core.tensor import PartialShape, known_shape
from ....translation.emitting import Refusal, Value
from ....translation.translated import Obstacle
from .node import Translation


@dataclass
class Collector:
    """Stands for a list within a loop's body, for as long as that only writes to it."""

    is_read: bool = False


@dataclass(frozen=True)
class TensorList:
    """`rows` is None until something is written. As in TensorFlow, an item that was never written is zeros."""

    dtype: str
    size: Value  # an int32 scalar
    item_shape: PartialShape | None
    rows: Value | None = None
    grows: bool = False
    collector: Collector | None = None
    collected: tuple[tuple[Value, Value], ...] = ()  # the index and the item of each write to the collector

    def check_readable(self) -> None:
        if self.collector:
            self.collector.is_read = True
            raise Refusal("reads a list that its loop writes")

    def whole(self, t: Translation) -> Value:
        self.check_readable()
        if self.rows is not None:
            return self.rows
        if (shape := known_shape(self.item_shape)) is None:
            raise Refusal("needs the shape of a list's items before the first is written")
        return self._zeros(t, t.constant(shape))

    def holding(self, t: Translation, rows: Value) -> "TensorList":
        size = t.known(self.size)
        if self.item_shape is not None:
            rows = t.shaped(rows, (None, *self.item_shape))
        if rows.shape and size is not None:
            rows = t.shaped(rows, (int(size), *rows.shape[1:]))
        return replace(self, rows=rows, item_shape=rows.shape and rows.shape[1:])

    def written(self, t: Translation, index: Value, item: Value) -> "TensorList":
        if self.collector:
            return replace(self, collected=(*self.collected, (index, item)))
        return self.scattered(t, t.unsqueeze(index, [0]), t.unsqueeze(item, [0]))

    def scattered(self, t: Translation, indices: Value, items: Value) -> "TensorList":
        """No index may occur twice."""
        self._check_items(items)
        result = self
        if self.grows:
            ends = t.op("Concat", t.with_number("Add", indices, 1), t.unsqueeze(self.size, [0]), axis=0)
            result = replace(self, size=t.op("ReduceMax", ends, keepdims=0))
        if self.rows is None:
            rows = result._zeros(t, t.op("Shape", items, start=1))
        else:
            rows = result._padded(t, self.rows) if self.grows else self.rows
            if known_shape(items.shape and items.shape[:1]) is None:  # a Loop of no steps stacks open sizes as 0
                sizes = t.op("Concat", t.op("Shape", indices), t.op("Shape", rows, start=1), axis=0)
                items = t.op("Reshape", items, sizes, allowzero=1)
        return result.holding(t, t.op("ScatterND", rows, t.unsqueeze(t.cast(indices, "int64"), [1]), items))

    def begun_with(self, t: Translation, items: Value, count: Value | None = None) -> "TensorList":
        """With these as its first items. `count` is their number, if the caller has it."""
        self._check_items(items)
        count = count or length(t, items)
        if self.rows is not None:
            return self.scattered(t, t.op("Range", t.number(0, "int32"), count, t.number(1, "int32")), items)
        if count.name == self.size.name:
            return self.holding(t, items)
        result = replace(self, size=t.op("Max", self.size, length(t, items))) if self.grows else self
        return result.holding(t, result._padded(t, items))

    def _check_items(self, items: Value) -> None:
        self.check_readable()
        if items.shape is not None and self.item_shape is not None:
            pairs = zip(items.shape[1:], self.item_shape, strict=False)
            if len(items.shape) != len(self.item_shape) + 1 or any(a != b and None not in (a, b) for a, b in pairs):
                raise Refusal("has no translation for a list whose items differ in shape")

    def _count(self, t: Translation) -> Value:
        return t.unsqueeze(t.cast(self.size, "int64"), [0])

    def _zeros(self, t: Translation, item_sizes: Value) -> Value:
        return t.op("Expand", t.number(0, self.dtype), t.op("Concat", self._count(t), item_sizes, axis=0))

    def _padded(self, t: Translation, rows: Value) -> Value:
        missing = t.op("Sub", self._count(t), t.op("Shape", rows, end=1))
        if t.partial(missing) == (0,):
            return rows
        if rows.shape is None:
            return t.op("Pad", rows, t.sizes([0, missing]), None, t.constant([0]))
        others = [0] * (len(rows.shape) - 1)
        return t.shaped(t.op("Pad", rows, t.sizes([0, *others, missing, *others])), (None, *rows.shape[1:]))


def length(t: Translation, rows: Value) -> Value:
    return t.cast(t.as_scalar(t.size(rows, 0)), "int32")


def handle_of(t: Translation, items: TensorList) -> Value:
    """What stands for a list among the values of a scope. No node computes it, so an output must not need it."""
    lowering, handle = t.scope.lowering, Value(t.facts.builder.fresh(f"{t.name}/list"), "variant")
    lowering.lists[handle.name] = items
    cause = "gives a list, which has a translation only where it is read or stacked"
    lowering.obstacles[handle.name] = Obstacle(len(t.facts.builder.nodes), t.name, t.node.op, cause)
    return handle


def list_behind(t: Translation, handle: Value) -> TensorList:
    lowering = t.scope.lowering
    items: TensorList | None = lowering.lists.get(handle.name)
    if items is None:  # an obstacle above it is the one to report
        raise Refusal("" if handle.name in lowering.doubtful else "takes a list that the graph does not make")
    return items
