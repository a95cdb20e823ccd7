import os
import shutil
import sys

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
