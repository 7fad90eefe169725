"""Any tensors as a .params file that every MXNet since 1.0 loads."""

from collections.abc import Sequence

from ...core.contents import Contents
from ...core.conversion import Converter
from ...core.tensor import Tensor
from .contents import MXNetContents
from .ndarray import DTYPES, NDArray
from .params import ParamsFile, with_keys
from .rules.np_shape import in_layout


def _converted(name: str, tensors: Sequence[Tensor], source: Contents) -> MXNetContents:
    if isinstance(source, MXNetContents):  # whose tags, sparse storage and lack of names all fit
        names = {tensor.name for tensor in tensors}
        arrays = [in_layout(array, "V2") for array in source.tensors if array.name in names]
        is_list = source.params is not None and not source.params.named and len(arrays) == len(source.tensors)
        return MXNetContents(name=name, members=(name,), tensors=arrays, params=ParamsFile(name, named=not is_list))
    arrays = [NDArray(name=t.name, shape=t.shape or (1,), dtype=t.dtype, data=t.data) for t in tensors]
    named = with_keys(arrays, [tensor.name for tensor in tensors])
    return MXNetContents(name=name, members=(name,), tensors=named, params=ParamsFile(name))


CONVERTER = Converter("mxnet", "MXNet .params", (".params",), DTYPES.__contains__, _converted, ("mxnet",))
