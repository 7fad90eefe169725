import numpy as np
import pytest
from scipy.sparse import coo_array, csr_array

from ckpt_inspector.analysis.to_scipy import to_scipy
from ckpt_inspector.core.dtypes import numpy_dtype
from ckpt_inspector.core.errors import CheckpointError
from tests.tensors import csr, row_sparse, tensor_of

LAYOUTS = [("default", shape) for shape in [(5,), (6, 4), (3, 4, 5), (0, 3), (3, 0, 2), (700, 400)]]
LAYOUTS += [("row_sparse", (9,)), ("row_sparse", (9, 2)), ("row_sparse", (9, 2, 3)), ("csr", (6, 4))]


@pytest.mark.parametrize(("stype", "shape"), LAYOUTS)
def test_every_layout_keeps_its_values(stype, shape):
    array = np.random.default_rng(0).normal(size=shape).clip(0).astype(np.float32)
    result = to_scipy(tensor_of(array, stype))
    assert type(result) is (csr_array if len(shape) == 2 else coo_array)
    assert result.shape == shape
    if array.size:
        np.testing.assert_array_equal(result.toarray(), array, strict=True)
    if stype != "row_sparse":
        assert result.nnz == np.count_nonzero(array)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float64", "bool", "uint8", "int64", "complex64"])
def test_only_what_scipy_lacks_is_widened(dtype):
    result = to_scipy(tensor_of(np.eye(2).astype(numpy_dtype(dtype))))
    assert result.dtype == ("float32" if dtype.endswith("float16") else dtype)
    assert np.array_equal(result.toarray(), np.eye(2))


def test_a_tensor_too_large_to_densify_converts():
    result = to_scipy(csr((2, 10**14), [0, 0, 2], [10**13, 5], [1, 2]))
    assert (result.nnz, result[1, 10**13], result[1, 5]) == (2, 1, 2)


@pytest.mark.parametrize(
    ("tensor", "cause"),
    [
        (tensor_of(1.0), "is a scalar"),
        (row_sparse((2**62, 1), [3], [1]), "cannot hold"),
        (row_sparse((4, 1), [3, 3], [1, 2]), "two values for one position"),
        (csr((1, 2), [0, 1], [2], [1]), "outside the array"),
    ],
)
def test_refusals_name_the_file_and_the_cause(tensor, cause):
    with pytest.raises(CheckpointError, match=rf"model\.params.*{cause}"):
        to_scipy(tensor)
