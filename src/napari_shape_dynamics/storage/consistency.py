"""Checks that the parts of a model fit together. Compiled code trusts that, and a file may be anything.

Each function raises a ValueError that names the part.
"""

import numpy as np

from ..behaviour.descriptors import COLUMNS
from ..behaviour.features import VIEWS
from ..behaviour.learning import SCALES
from ..behaviour.reader import ModeReader
from ..behaviour.series import LONGEST_STEP
from ..evidence.appearance import Appearance
from ..evidence.detector import Detector
from ..evidence.features import TAPS
from ..evidence.histogram import BINS
from ..evidence.learned import Learned
from ..evidence.network import Network
from ..priors.density import KernelDensity
from ..priors.dynamics import TrainingPath
from ..priors.mixture import Mixture
from ..settings import MAX_ORDER
from ..shapes.space import ShapeSpace


def require(holds: bool | np.bool_, name: str) -> None:
    if not holds:
        raise ValueError(f"a wrong value in its {name}")


def check_array(name: str, array: np.ndarray, shape: tuple[int, ...], kind: type = np.floating) -> None:
    if array.shape != shape or not np.issubdtype(array.dtype, kind):
        raise ValueError(f"its {name} should be {kind.__name__} {shape}, not {array.dtype} {array.shape}")


def _check_modes(name: str, numbers: np.ndarray, length: int, modes: int) -> None:
    check_array(name, numbers, (length,), np.integer)
    require(length > 0 and numbers.min() >= 0 and numbers.max() < modes, name)


def check_space(space: ShapeSpace) -> None:
    grid, count = space.grid, len(space.variances)
    require(len(grid.shape) in (2, 3) and min(grid.shape) > 1, "grid")
    check_array("grid's origin", grid.origin, (len(grid.shape),))
    check_array("grid's cell", grid.cell, (len(grid.shape),))
    check_array("mean shape", space.mean, grid.shape, np.float32)
    check_array("components", space.components, (count, *grid.shape), np.float32)
    check_array("variances", space.variances, (count,))
    check_array("radii", space.radii, (3,))
    require(min(grid.size, *grid.cell, *space.variances, *space.radii) > 0, "shape space")


def check_paths(paths: tuple[TrainingPath, ...], space: ShapeSpace, modes: int) -> None:
    for path in paths:
        length = len(path.frames)
        check_array("training frames", path.frames, (length,), np.integer)
        check_array("training coefficients", path.coefficients, (length, len(space.variances)))
        check_array("training poses", path.poses, (length, space.mean.ndim + 2))
        _check_modes("training modes", path.modes, length, modes)
    require(len({mode for path in paths for mode in path.modes.tolist()}) == modes > 0, "training modes")


def check_dynamics(dynamics: Mixture, space: ShapeSpace, modes: int) -> None:
    size, chances = len(space.variances) + space.mean.ndim + 2, dynamics.transitions
    require(len(dynamics.models) == modes, "number of modes")
    check_array("transitions", chances, (modes, modes))
    require(chances.min() > 0 and np.allclose(chances.sum(1), 1), "transitions")
    for model in dynamics.models:
        require(1 <= model.order <= MAX_ORDER, "order")
        check_array("dynamics' offset", model.offset, (size,))
        check_array("dynamics' matrices", model.matrices, (model.order, size, size))
        check_array("dynamics' noise", model.covariance, (size, size))
        require(np.linalg.eigvalsh(model.covariance).min() > 0, "dynamics' noise")


def check_density(density: KernelDensity, space: ShapeSpace, modes: int) -> None:
    shapes, rank = len(density.points), len(density.axes)
    check_array("kernel density's mean", density.mean, space.grid.shape, np.float32)
    check_array("kernel density's axes", density.axes, (rank, space.mean.size), np.float32)
    check_array("kernel density's shapes", density.points, (shapes, rank), np.float32)
    _check_modes("kernel density's modes", density.modes, shapes, modes)
    require(density.width > 0, "kernel width")


def check_reader(reader: ModeReader) -> None:
    count = len(reader.names)
    require(1 < count == len(set(reader.names)), "mode names")
    check_array("gains", reader.gains, (2,))
    check_array("calibration", reader.calibration, (count, count))
    require(reader.calibration.min() >= 0 and np.allclose(reader.calibration.sum(1), 1), "calibration")
    check_array("held-out frames", reader.confusion, (count, count))
    require(reader.scale in SCALES and 0 <= reader.view < len(VIEWS), "way of reading modes")
    require(reader.dwell >= 1, "length of bouts")
    require(all(unit is None or unit > 0 for unit in vars(reader.units).values()), "units of modes")
    for example in reader.examples:
        length = len(example.frames)
        check_array("examples' frames", example.frames, (length,), np.integer)
        require(example.width > 0, "examples' width")
        check_array("examples' times", example.times, (length,))
        check_array("examples' outlines", example.rows, (max(len(example.rows), 1), length, COLUMNS))
        check_array("examples' named frames", example.named, (length,), np.bool_)
        _check_modes("examples' modes", example.modes + 1, length, count + 1)
        frames, times = np.diff(example.frames), np.diff(example.times)
        require(((frames > 0) & (times > 0) & (times <= 2 * LONGEST_STEP * frames)).all(), "examples' times")
    require(any((example.modes >= 0).any() for example in reader.examples), "examples")


def check_appearance(appearance: Appearance, ndim: int) -> None:
    histogram, channels = appearance.histogram, appearance.mixing.shape[-1]
    colours = min(channels, max(BINS))
    check_array("channel mixing", appearance.mixing, (colours, channels), np.float32)
    require(len(appearance.exposures) > 0, "exposures")
    for exposure in appearance.exposures:
        check_array("exposure's centre", exposure.centre, (channels,))
        check_array("exposure's spread", exposure.spread, (channels,))
        require(exposure.spread.min() > 0, "exposures")
    bins = histogram.counts.shape[-1]
    check_array("histogram", histogram.counts, (2, *[bins] * colours))
    check_array("histogram's lower ends", histogram.low, (colours,))
    check_array("histogram's upper ends", histogram.high, (colours,))
    require(histogram.counts.min() >= 0 and (histogram.low < histogram.high).all(), "histogram")
    require(0 < histogram.smoothing <= bins and min(histogram.correlation, histogram.rim) > 0, "histogram")
    if appearance.learned is not None:
        _check_learned(appearance.learned, colours, ndim)


def check_detector(detector: Detector, ndim: int) -> None:
    channels = len(detector.lighting.brighter)
    colours = min(channels, max(BINS))
    check_array("detector's mixing", detector.lighting.mixing, (colours, channels), np.float32)
    require(detector.knee > 0 and 1 <= detector.stride <= 16 and not detector.network.kinds, "detector")
    _check_network(detector.network, colours, ndim, 3)


def _check_network(network: Network, colours: int, ndim: int, outputs: int) -> None:
    # Each tap reads the colours, the texture and one more channel. Then comes the normal.
    features = sum(map(len, TAPS[ndim])) * (colours + 2) + ndim
    check_array("network's centre", network.centre, (features,), np.float32)
    check_array("network's whitening", network.whitening, (features, features), np.float32)
    require(network.kinds >= 0, "network")
    widths = [features + network.kinds, *(layer.shape[-1] for layer in network.layers[:-1]), outputs]
    for depth, layer in enumerate(network.layers):
        check_array("network's layer", layer, (widths[depth] + 1, widths[depth + 1]), np.float32)


def _check_learned(learned: Learned, colours: int, ndim: int) -> None:
    network, memory = learned.network, learned.memory
    _check_network(network, colours, ndim, 2)
    require(learned.temper > 0, "network")
    for array, width in (memory.inputs, len(network.layers[0]) - 1), (memory.targets, 2), (memory.weights, 2):
        check_array("remembered pixels", array, (len(memory), width), np.float32)
