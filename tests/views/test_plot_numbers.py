"""The numbers behind the plots, against NumPy on the whole array."""

import numpy as np
import pytest

from ckpt_inspector.analysis.layouts import Layout
from ckpt_inspector.core.computed import Elementwise
from ckpt_inspector.core.tensor import Tensor
from ckpt_inspector.views.tensor import matrix as matrix_module
from ckpt_inspector.views.tensor import spectrum as spectrum_module
from ckpt_inspector.views.tensor.grid import channel_norms, grid
from ckpt_inspector.views.tensor.histogram import on_shared_bins
from ckpt_inspector.views.tensor.matrix import SAMPLE_ELEMENTS, Matrix
from ckpt_inspector.views.tensor.spectrum import spectrum
from ckpt_inspector.views.tensor.window import filters, next_non_finite, window
from tests.tensors import row_sparse, tensor_of

pytestmark = pytest.mark.filterwarnings("error")
every_stype = pytest.mark.parametrize("stype", ["default", "csr", "row_sparse"])


def random(*shape):
    generator = np.random.default_rng(0)
    return generator.normal(size=shape) * (generator.random(shape) < 0.6)


@every_stype
@pytest.mark.parametrize("block", [5, 50, 1000])
def test_cells_agree_with_numpy_however_the_matrix_is_cut(stype, block, monkeypatch):
    monkeypatch.setattr(matrix_module, "BLOCK_ELEMENTS", block)
    array = random(12, 8)
    array[0, 0], array[11, 7] = np.nan, -np.inf
    found = grid(Matrix.unfolded(tensor_of(array, stype)), 4, 4)
    cells = array.reshape(4, 3, 4, 2).swapaxes(1, 2).reshape(4, 4, 6)
    finite = np.nan_to_num(cells, neginf=0)
    assert found.cell == (3, 2) and (found.seen == 6).all()
    assert np.array_equal(found.peak, np.take_along_axis(finite, np.abs(finite).argmax(-1)[..., None], -1)[..., 0])
    assert np.allclose(found.squares * found.scale**2, np.square(finite).sum(-1))
    for counts, marks in ((found.nonzero, cells != 0), (found.nan, np.isnan(cells)), (found.inf, np.isinf(cells))):
        assert np.array_equal(counts, marks.sum(-1))


def test_a_huge_sparse_tensor_is_never_densified():
    tensor = row_sparse((10**12, 2), [0, 1, 10**12 - 1], [3, 0, 4, 0, 0, 1])
    nonzero = grid(Matrix.unfolded(tensor).sample(), 100, 100).nonzero
    assert (nonzero.shape, nonzero[0, 0], nonzero[99, 1], nonzero.sum()) == ((100, 2), 2, 1, 3)
    found = spectrum(Matrix.unfolded(tensor))
    assert found.values * found.scale == pytest.approx([5, 1]) and not found.is_cut
    assert window(tensor, (10**12 - 2, 0), (10, 6)).tolist() == [[0, 0], [0, 1]]


@pytest.mark.parametrize("shape", [(10**6, 10**6), (10**10, 3), (2, 10**11)])
def test_a_sample_is_bounded_and_estimates_the_norms(shape):
    read = []

    def ones(start, stop):
        read.append(stop - start)
        return np.ones(stop - start, np.float32)

    tensor = Tensor(name="w", shape=shape, dtype="float32", data=Elementwise("f", shape[0] * shape[1], 4, ones))
    found = channel_norms(Matrix.unfolded(tensor).sample(), 100)
    assert sum(read) <= SAMPLE_ELEMENTS and len(read) <= 1024
    assert found.norms * found.scale == pytest.approx(shape[1] ** 0.5)


def test_a_sparse_sample_stops_early(monkeypatch):
    monkeypatch.setattr(matrix_module, "SAMPLE_ELEMENTS", 3)
    assert grid(Matrix.unfolded(tensor_of(np.eye(9), "csr")).sample(), 9, 9).nonzero.sum() == 3


@pytest.mark.parametrize("stype", ["default", "row_sparse"])
def test_a_slice_and_a_window(stype):
    array = random(3, 4, 5, 6)
    tensor = tensor_of(array, stype)
    assert np.array_equal(grid(Matrix.slice(tensor, (2, 1)), 9, 9).peak, array[2, 1])
    assert np.array_equal(window(tensor, (1, 2, 3, 1), (2, 1, 9, 3)), array[1:3, 2:3, 3:, 1:4])


@pytest.mark.parametrize("axis", [0, 1, 2])
def test_norms_and_singular_values_follow_the_output_axis(axis):
    array = random(3, 4, 5)
    by_channel, matrix = (
        np.moveaxis(array, axis, 0).reshape(array.shape[axis], -1),
        Matrix.unfolded(tensor_of(array), Layout((axis,), None)),
    )
    norms, found = channel_norms(matrix, 100), spectrum(matrix)
    assert np.allclose(norms.norms * norms.scale, np.linalg.norm(by_channel, axis=1))
    assert np.allclose(found.values * found.scale, np.linalg.svd(by_channel, compute_uv=False))


@every_stype
def test_the_singular_values_of_a_block_are_lower_bounds(stype, monkeypatch):
    monkeypatch.setattr(spectrum_module, "MOST_VALUES", 4)
    array = random(9, 20)
    found = spectrum(Matrix.unfolded(tensor_of(array, stype)))
    assert found.is_cut and found.shape == (4, 20)
    assert np.allclose(found.values * found.scale, np.linalg.svd(array[:4], compute_uv=False))
    assert (found.values * found.scale <= np.linalg.svd(array, compute_uv=False)[:4]).all()


@pytest.mark.parametrize(
    ("layout", "store"),
    [
        (Layout((0,), 1), lambda oihw: oihw),
        (Layout((3,), 2), lambda oihw: oihw.transpose(2, 3, 1, 0)),
        (Layout((2,), 3), lambda oihw: oihw.transpose(2, 3, 0, 1)),
        (Layout((1,), 0, groups=2), lambda oihw: oihw.reshape(2, 3, 2, 3, 4).swapaxes(1, 2).reshape(4, 3, 3, 4)),
    ],
)
def test_filters_and_norms_are_the_same_in_every_layout(layout, store):
    oihw = random(6, 2, 3, 4)
    tensor = tensor_of(np.ascontiguousarray(store(oihw)))
    assert np.array_equal(filters(tensor, layout, 2, 1, 3), oihw[2:5, 1])
    norms = channel_norms(Matrix.unfolded(tensor, layout), 100)
    assert np.allclose(norms.norms * norms.scale, np.linalg.norm(oihw.reshape(6, -1), axis=1))


def test_a_depthwise_kernel_has_a_filter_for_each_channel_and_multiplier():
    kernel = random(3, 3, 4, 2)
    tiles = filters(tensor_of(kernel), Layout((2, 3), None), 3, 0, 128)
    assert np.array_equal(tiles, [kernel[:, :, channel // 2, channel % 2] for channel in range(3, 8)])


@every_stype
def test_the_search_for_non_finite_values_goes_round(stype):
    tensor = tensor_of([[0, np.nan], [1, 0], [np.inf, 0]], stype)
    assert [next_non_finite(tensor, after) for after in (None, (0, 1), (2, 0))] == [(0, 1), (2, 0), (0, 1)]
    assert next_non_finite(tensor_of(np.eye(2), stype)) is None


@pytest.mark.parametrize("other", [np.array([3, 9, 9]), np.array([2.5, 7, 9], np.float16)])
def test_overlaid_histograms_share_their_bins(other):
    arrays = np.array([0.5, 1.3, 64.5]), other
    for array, found in zip(arrays, on_shared_bins([tensor_of(array) for array in arrays]), strict=True):
        assert np.array_equal(found.bars.counts, np.histogram(array.astype(float), 64, (0.5, 64.5))[0])
