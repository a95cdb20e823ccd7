import numpy as np
import pytest
from scipy import ndimage

from napari_shape_dynamics.data.patch import bounds
from napari_shape_dynamics.shapes.raster import blur, positive_bounds, squashed


@pytest.mark.parametrize("sigma", [0.5, 1.2, 6.0])
@pytest.mark.parametrize(
    ("shape", "spacing"), [((23, 31), (1, 1)), ((3, 2), (1.5, 1)), ((6, 9, 11), (1.2, 1, 1))]
)
def test_the_blur_agrees_with_scipys(sigma, shape, spacing):
    values = np.random.default_rng(0).normal(size=shape).astype(np.float32)
    exact = ndimage.gaussian_filter(values, sigma / np.array(spacing), truncate=2.5)
    assert blur(values, sigma, np.array(spacing)) == pytest.approx(exact, abs=1e-5)


def test_the_compiled_tanh_agrees_with_numpys():
    values = np.linspace(-30, 30, 601)
    assert squashed(values, 0.5, 2.0, 1.0) == pytest.approx(1 + 2 * np.tanh(0.5 * values), abs=3e-4)


@pytest.mark.parametrize("shape", [(9, 12), (4, 9, 12)])
@pytest.mark.parametrize("level", [2.0, 9.0], ids=["some", "none"])
def test_the_bounds_of_positive_values(shape, level):
    values = np.random.default_rng(1).normal(size=shape) - level
    assert positive_bounds(values) == bounds(values > 0)
