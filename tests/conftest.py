import os
import shutil
import sys

import numpy as np
import pytest

import napari_shape_dynamics as nsd
from napari_shape_dynamics import samples


def pytest_configure(config):
    """Viewer tests need a real display, so where Linux has none, start again on a virtual one."""
    if sys.platform != "linux" or os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"):
        return
    if not shutil.which("xvfb-run"):
        raise pytest.UsageError("There is no display and no xvfb-run. `python run.py test` installs it.")
    config.pluginmanager.getplugin("capturemanager").stop_global_capturing()
    screen = ["--auto-servernum", "--server-args=-screen 0 1366x768x24"]
    os.execvp("xvfb-run", ["xvfb-run", *screen, sys.executable, *sys.orig_argv[1:]])


@pytest.fixture(scope="session")
def walker_sample():
    return samples.walker()


@pytest.fixture(scope="session")
def walker_model(walker_sample):
    return nsd.fit(walker_sample.training_labels, modes=walker_sample.training_modes)


@pytest.fixture(scope="session")
def cells_sample():
    return samples.cells()


@pytest.fixture(scope="session")
def pair():
    """Two bright, pulsing ovals, with ids 1 and 300, that drift apart for 24 frames."""
    t, y, x = np.ogrid[:24, :56, :72]
    stretch = 1 + 0.2 * np.sin(0.5 * t)
    truth = np.zeros((24, 56, 72), np.uint16)
    for label, row, column in (1, 15, 22 + t), (300, 40, 50 - t):
        truth[np.hypot((y - row) * stretch, (x - column) / stretch) < 8] = label
    images = (60 + 120.0 * (truth > 0) + np.random.default_rng(0).normal(0, 12, truth.shape)).astype(np.uint8)
    seeds = samples.sample.painted(truth, [0])
    for array in images, seeds, truth:
        array.flags.writeable = False
    return samples.Sample("pair", images, seeds, truth)


@pytest.fixture(scope="session")
def pair_model(pair):
    return nsd.fit(pair.truth, pair.images, "ar", appearance="histogram")


@pytest.fixture
def pair_result(pair, pair_model):
    return nsd.segment(pair.images, pair_model, pair.seeds)


@pytest.fixture(scope="session")
def worst_iou():
    """The lowest IoU of any true object in any frame."""

    def measure(found, truth):
        masks = [(a == i, b == i) for a, b in zip(found, truth, strict=True) for i in np.unique(b[b > 0])]
        return min((a & b).sum() / (a | b).sum() for a, b in masks)

    return measure
