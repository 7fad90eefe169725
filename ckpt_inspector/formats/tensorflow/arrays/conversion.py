"""Any tensors as a plain npz."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ....core.contents import Contents
from ....core.conversion import Converter
from ....core.dtypes import is_numeric
from ....core.tensor import Tensor
from ..contents import TFContents
from .npz_store import NpzStore


def _accepts(dtype: str) -> bool:
    return dtype == "string" or (is_numeric(dtype) and hasattr(np, dtype))


def _converted(name: str, tensors: Sequence[Tensor], source: Contents[Any]) -> TFContents:
    return TFContents(name=name, members=(name,), tensors=tuple(tensors), store=NpzStore(path=name, layout="named"))


CONVERTER = Converter("npz", "NumPy npz", (".npz",), _accepts, _converted, ("numpy", "tensorlayer"))
