from dataclasses import replace

import numpy as np
import pytest

import napari_shape_dynamics as nsd
from napari_shape_dynamics.data.movie import as_movie


def painted_result(ndim):
    """A calibrated result in which all is painted, so that the right output is known.

    Object 3 has a hole and a second part. Object 300 is missing from frame 2.
    """
    labels = np.zeros((5, 21, 31), np.uint16)
    for t, frame in enumerate(labels):
        frame[2:9, 1 + t : 9 + t], frame[4:6, 3 + t : 5 + t], frame[10, t : t + 2] = 3, 0, 3
        frame[13:, 20:], frame[13:16, 20:24] = 300 * (t != 2), 0
    if ndim == 3:
        labels = np.stack([0 * labels, labels, labels, 0 * labels], axis=1)
    movie = as_movie(50 + 100 * (labels > 0), ndim=ndim, spacing=(2, 0.5, 0.25)[-ndim:])
    movie = replace(movie, unit="micrometer", interval=40.0, time_unit="millisecond")
    model = nsd.fit(labels, prior="pca")
    return nsd.prepare(movie, model.rename_modes({model.modes[0]: "=1+1"}), labels), labels


@pytest.fixture(scope="module")
def flat():
    return painted_result(2)


@pytest.fixture(scope="module", params=[2, 3], ids=["2D", "3D"])
def painted(request):
    return painted_result(request.param)
