"""The TVM releases whose files were observed, and what came with them."""

from ...core.target import Framework

TVM = Framework("tvm", "TVM", ("0.8", "0.9", "0.16", "0.25", "0.27"))

CACHE_AFTER = (0, 9)  # up to which there is no tensor cache
TENSOR_NODES_SINCE = (0, 9)  # runtime.NDArray nodes that hold their bytes
RELAX_AND_FLOAT8_SINCE = (0, 16)
LAST_KNOWN_OLD = (0, 16)  # reflection JSON and the old type codes
FIRST_KNOWN_NEW = (0, 25)  # the ffi JSON graph and the new type codes
