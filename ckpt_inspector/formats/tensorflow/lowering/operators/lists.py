"""The TensorArrays of TensorFlow 1, whose flow stands for their contents, and the TensorLists of TensorFlow 2."""

from dataclasses import replace

from .....core.tensor import PartialShape
from .....translation.emitting import Value
from ..lists import TensorList, handle_of, length, list_behind
from ..node import Translation
from ..table import translates

_SAME_SHAPES = "The items of a list have one shape."


@translates(
    "TensorArrayV3", ignores=("clear_after_read", "identical_element_shapes", "tensor_array_name"), limits=_SAME_SHAPES
)
def array(t: Translation) -> list[Value]:
    items = TensorList(t.attr("dtype"), t.inputs[0], t.attr("element_shape"), grows=t.attr("dynamic_size"))
    return [handle_of(t, items)] * 2


@translates("TensorArrayReadV3")
def array_read(t: Translation) -> Value:
    return t.op("Gather", list_behind(t, t.inputs[2]).whole(t), t.inputs[1], axis=0)


@translates("TensorArrayWriteV3")
def array_write(t: Translation) -> Value:
    _, index, item, flow = t.inputs
    return handle_of(t, list_behind(t, flow).written(t, index, item))


@translates("TensorArrayScatterV3")
def array_scatter(t: Translation) -> Value:
    _, indices, rows, flow = t.inputs
    items = list_behind(t, flow)
    if (count := _counted_to(t, 1)) is None:
        return handle_of(t, items.scattered(t, indices, rows))
    return handle_of(t, items.begun_with(t, rows, items.size if _is_made_for_its_rows(t) else count))


@translates("TensorArrayGatherV3")
def array_gather(t: Translation) -> Value:
    items = _described(list_behind(t, t.inputs[2]), t.attr("element_shape"))
    count = _counted_to(t, 1)
    is_all = count is not None and count.name == items.size.name
    return items.whole(t) if is_all else t.op("Gather", items.whole(t), t.inputs[1], axis=0)


@translates("TensorArraySizeV3", "TensorListLength")
def size(t: Translation) -> Value:
    items = list_behind(t, t.inputs[-1])
    if items.grows:
        items.check_readable()
    return items.size


@translates("TensorListReserve", limits=_SAME_SHAPES)
def reserve(t: Translation) -> Value:
    return handle_of(t, TensorList(t.attr("element_dtype"), t.inputs[1], _item_shape(t, t.inputs[0])))


@translates("TensorListFromTensor")
def from_tensor(t: Translation) -> Value:
    rows, shape = t.inputs
    return handle_of(t, TensorList(rows.dtype, length(t, rows), _item_shape(t, shape)).holding(t, rows))


@translates("TensorListGetItem", "TensorListGather")
def get_items(t: Translation) -> Value:
    handle, index, shape = t.inputs
    return t.op("Gather", _described(list_behind(t, handle), _item_shape(t, shape)).whole(t), index, axis=0)


@translates("TensorListSetItem")
def set_item(t: Translation) -> Value:
    handle, index, item = t.inputs
    items = list_behind(t, handle)
    return handle_of(
        t, replace(items, grows=t.attr("resize_if_index_out_of_bounds") or items.grows).written(t, index, item)
    )


@translates("TensorListStack", ignores=("num_elements",))
def stack(t: Translation) -> Value:
    return _described(list_behind(t, t.inputs[0]), _item_shape(t, t.inputs[1])).whole(t)


def _item_shape(t: Translation, sizes: Value) -> PartialShape | None:
    """A size of -1 is open, and a scalar leaves the rank open."""
    known = t.partial(sizes) if sizes.shape else None
    return None if known is None else tuple(None if size is None or size < 0 else size for size in known)


def _described(items: TensorList, shape: PartialShape | None) -> TensorList:
    """A reader may know the shape of items that were never written."""
    return replace(items, item_shape=shape) if items.rows is None and shape is not None else items


def _counted_to(t: Translation, position: int) -> Value | None:
    """The n of an input that is 0, 1, ... n - 1."""
    node = t.scope.producer(t.node.input[position])
    if node is None or node.op != "Range":
        return None
    start, limit, step = (t.scope.value(text) for text in t.scope.sources(node))
    return limit if (t.partial(start), t.partial(step)) == ((0,), (1,)) else None


def _is_made_for_its_rows(t: Translation) -> bool:
    """Whether a scatter fills an array that was made with the size `shape(rows)[0]`, as a recurrent layer's is."""
    scope, text = t.scope, t.node.input[0]
    chain = []
    for op in ("TensorArrayV3", "StridedSlice", "Shape"):
        node = scope.producer(text)
        if node is None or node.op != op:
            return False
        chain.append(node)
        text = node.input[0]
    made, sliced, _ = chain
    is_first = t.partial(scope.value(sliced.input[1])) == (0,)
    is_unchanged = scope.value(made.input[0]).name == list_behind(t, t.inputs[3]).size.name
    return bool(is_first and is_unchanged and scope.edge(text) == scope.edge(t.node.input[2]))
