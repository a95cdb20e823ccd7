import functools
import os
import shutil
import sys
import uuid

import numpy as np
import pytest
from scipy import ndimage

import napari_shape_dynamics as nsd
from napari_shape_dynamics import samples
from napari_shape_dynamics.evidence import pretrained

# "auto" leaves the network out, here and in the processes that tests start, unless a test uses `network`.
os.environ[pretrained.AUTO_VARIABLE] = "off"


def pytest_configure(config):
    """Viewer tests need a real display, so where Linux has none, start again on a virtual one."""
    if sys.platform != "linux" or os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"):
        return
    if not shutil.which("xvfb-run"):
        raise pytest.UsageError("There is no display and no xvfb-run. `python run.py test` installs it.")
    config.pluginmanager.getplugin("capturemanager").stop_global_capturing()
    screen = ["--auto-servernum", "--server-args=-screen 0 1366x768x24"]
    os.execvp("xvfb-run", ["xvfb-run", *screen, sys.executable, *sys.orig_argv[1:]])


@pytest.fixture(autouse=True)
def unsaved_folder(tmp_path_factory, monkeypatch):
    """Where this test's unsaved work is kept, in place of the user's folder."""
    folder = tmp_path_factory.getbasetemp() / "unsaved" / uuid.uuid4().hex
    monkeypatch.setenv("SHAPE_DYNAMICS_UNSAVED", str(folder))
    return folder


@pytest.fixture
def network(monkeypatch):
    """The pretrained network with its real weights. In a test that asks for it, "auto" may use it."""
    monkeypatch.delenv(pretrained.AUTO_VARIABLE)
    return pretrained.obtain("on").network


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


@pytest.fixture(scope="session")
def ious():
    """The IoU of the foreground in each frame."""

    def measure(found, truth):
        a, b = (np.reshape(movie, (len(truth), -1)) > 0 for movie in (found, truth))
        return (a & b).sum(1) / (a | b).sum(1)

    return measure


@pytest.fixture(scope="session")
def fish():
    """Draws a label movie of a round head with a tail that beats. No turn or mirror maps it on to itself.

    The head is at (`row`, `column`), the tail points along `angle` (from x towards y) and is swung by
    `beat` radians. Each of those is a number or has one for each frame. In 3D, planes are `depth` apart.
    """

    def draw(shape, row, column, beat=0.0, angle=0.0, size=1.0, depth=2.0):
        frames = []
        *z, y, x = np.ogrid[tuple(slice(n) for n in shape)]
        z = depth * (z[0] - (shape[0] - 1) / 2) if z else 0.0
        for r, c, swing, heading, scale in np.broadcast(row, column, beat, angle, size):
            inside = np.zeros(shape, bool)
            for part in np.linspace(0, 1, 12):
                tip = 20 * scale * part * np.exp(1j * (heading + swing * part))
                radius = scale * max(8 - 12 * part, 3.5)
                inside |= z**2 + (y - r - tip.imag) ** 2 + (x - c - tip.real) ** 2 < radius**2
            frames.append(inside)
        return np.array(frames, np.uint8)

    return draw


@pytest.fixture(scope="session")
def filmed():
    """Labels as a movie in which objects are 1 and the background is 0, in Gaussian noise."""

    def film(labels, noise=0.1, seed=0):
        return (labels > 0) + np.random.default_rng(seed).normal(0, noise, labels.shape)

    return film


@pytest.fixture(scope="session")
def swim(fish):
    """Draws a fish that moves a pixel a frame and beats once in 12, from a `phase` in frames."""

    def draw(frames=30, phase=0.0, row=28):
        t = np.arange(frames)
        return fish((56, 96), row, 16 + t, 0.8 * np.sin(2 * np.pi * (t + phase) / 12))

    return draw


@pytest.fixture(scope="session")
def swim_model(swim):
    """The model of a swimming fish under these options of `fit`, learned without images."""
    return functools.cache(lambda prior="ar", **options: nsd.fit(swim(48), prior=prior, **options))


@pytest.fixture(scope="session")
def woven():
    """Labels as a movie in which objects have a coarser grain than the background, and the same greys."""

    def film(labels, seed=0):
        fine, coarse = np.random.default_rng(seed).standard_normal((2, *labels.shape))
        fine, coarse = (
            ndimage.gaussian_filter(a, (0, sigma, sigma)) for a, sigma in ((fine, 0.6), (coarse, 2))
        )
        return np.where(labels > 0, coarse / coarse.std(), fine / fine.std())

    return film


@pytest.fixture(scope="session")
def woven_model(swim, woven):
    """A model that has to learn appearance. That takes seconds, so tests share this one."""
    return nsd.fit(swim(24), woven(swim(24)), "pca")


@pytest.fixture
def split_ome():
    """Writes a (T, Y, X) movie into a folder as an OME-TIFF with a file for each frame."""
    import tifffile

    def write(folder, pixels):
        paths = [folder / f"cells_t{t}.ome.tif" for t in range(len(pixels))]
        planes = "".join(
            f'<TiffData FirstT="{t}" IFD="0" PlaneCount="1"><UUID FileName="{path.name}">urn:uuid:{t}</UUID>'
            "</TiffData>"
            for t, path in enumerate(paths)
        )
        sizes = 'SizeT="{}" SizeY="{}" SizeX="{}" SizeZ="1" SizeC="1"'.format(*pixels.shape)
        for t, path in enumerate(paths):
            xml = (
                '<?xml version="1.0"?><OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06" '
                f'UUID="urn:uuid:{t}"><Image ID="Image:0"><Pixels ID="Pixels:0" DimensionOrder="XYCZT" '
                f'Type="{pixels.dtype}" {sizes}>{planes}</Pixels></Image></OME>'
            )
            tifffile.imwrite(path, pixels[t], description=xml, metadata=None, ome=False)
        return paths

    return write
