"""Where a movie lies in the viewer: for new layers that overlay it, and for its time slider."""

from copy import copy
from typing import Any

import numpy as np

from ..data.geometry import Geometry
from ..data.movie import as_movie
from ..data.patch import Box
from ..errors import InputError

# Layers over this many bytes are kept compressed, so that memory does not grow with the frames' pixels.
MAX_PLAIN_BYTES = 2**30
# An object is zoomed in on until it takes this share of the canvas, so that its edge can be judged.
LEAST_SHARE = 0.15
CHUNK = 512  # pixels along Y and X; a brush stroke rewrites every chunk that it touches


class Placement:
    """The layout of layers that overlay `movie`, which was read from the layer `image` if there is one.

    napari lines layers up by their last axes. So where the image has a slider for channels after its
    first axis, an overlay keeps that axis, with one plane that is thick enough to span every channel.
    """

    def __init__(self, movie: Geometry, image: Any = None) -> None:
        self.movie = movie.geometry
        axes, matrix = movie.label_axes, movie.transform
        if matrix is None and image is not None and tuple(image.data.shape) == movie.source_shape:
            matrix = as_movie(image, axes=movie.axes).transform  # a script has segmented the layer's array
        if matrix is None:
            matrix = np.diag([*calibration(movie, axes)[0], 1.0])
            for axis, place in zip(movie.space_axes, movie.origin or (), strict=False):
                matrix[axes.index(axis), -1] = place
        c, sliders = movie.axes.find("C"), len(shown_axes(movie)) if image is None else image.ndim
        self._channel = c if 0 < c < sliders else None
        if self._channel:
            count = movie.source_shape[c]
            step, first = (1.0, 0.0) if image is None else (image.scale[c], image.translate[c])
            matrix = np.insert(np.insert(matrix, c, 0, axis=0), c, 0, axis=1)
            matrix[c, [c, -1]] = count * step, first + step * (count - 1) / 2
        self._matrix = matrix
        self.axes = movie.axes if self._channel else axes
        if image is None:
            units = dict(zip(self.axes, calibration(movie, self.axes)[1], strict=True))
            units |= {axis: unit or "pixel" for axis, unit in zip(axes, movie.world_units, strict=False)}
            self._names = {"units": list(units.values()), "axis_labels": tuple(self.axes.lower())}
        else:
            kept = slice(-len(self.axes), None)
            self._names = {"units": image.units[kept], "axis_labels": image.axis_labels[kept]}
        sizes = dict(zip(axes, movie.label_shape, strict=True))
        self.shape = tuple(sizes.get(letter, 1) for letter in self.axes)

    def options(self) -> dict[str, Any]:
        """Keyword arguments for a new layer."""
        linear, shift = self._matrix[:-1, :-1], self._matrix[:-1, -1]
        if np.array_equal(linear, np.diag(linear.diagonal())):
            return {"scale": linear.diagonal().copy(), "translate": shift.copy(), **self._names}
        scale = np.linalg.norm(linear, axis=0)
        return {"scale": scale, "affine": self._matrix / [*scale, 1], **self._names}

    def stretch(self, start: int, frames: int) -> "Placement":
        """The layout of so many frames from `start`, which may lie past the movie's end."""
        if "T" not in self.axes:
            raise InputError(
                f"{self.movie.name!r} is a still picture, so it has no later frames. Use a movie."
            )
        later, time = copy(self), self.axes.index("T")
        later.shape = (*self.shape[:time], frames, *self.shape[time + 1 :])
        later._matrix = self._matrix.copy()
        later._matrix[:, -1] += start * self._matrix[:, time]
        return later

    def empty(self, dtype: Any) -> Any:
        """An array of zeros for a new layer."""
        if np.prod(self.shape, dtype=float) * np.dtype(dtype).itemsize <= MAX_PLAIN_BYTES:
            return np.zeros(self.shape, dtype)
        import zarr

        chunks = tuple(CHUNK if letter in "YX" else 1 for letter in self.axes)
        return zarr.zeros(self.shape, chunks=chunks, dtype=dtype)

    def read(self, data: Any, frame: int, box: Box | None = None) -> np.ndarray:
        """One frame of a layer's data, or just `box` of it, along ([Z,] Y, X)."""
        order = [letter for letter in self.axes if letter in self.movie.space_axes]
        values = np.asarray(data[self._index(frame, box)])
        return values.transpose([order.index(letter) for letter in self.movie.space_axes])

    def write(self, data: Any, frame: int, values: np.ndarray, box: Box | None = None) -> None:
        """Copy the frame `values`, or just `box` of it, into a layer's data."""
        data[self._index(frame, box)] = self.movie.arranged(values if box is None else values[box])

    def points(self, rows: np.ndarray) -> np.ndarray:
        """Rows of (frame, [z,] y, x) as coordinates in a layer's data."""
        columns = dict(zip("T" + self.movie.space_axes, rows.T, strict=True))
        return np.column_stack([columns.get(letter, np.zeros(len(rows))) for letter in self.axes])

    def _index(self, frame: int, box: Box | None = None) -> tuple[int | slice, ...]:
        index, c = self.movie.index(frame, box), self._channel
        return index if c is None else (*index[:c], 0, *index[c:])


def shown_axes(movie: Geometry) -> str:
    """The axes that napari gives a layer of this movie: all but red, green and blue."""
    return movie.axes[:-1] if movie.axes.endswith("C") and movie.source_shape[-1] in (3, 4) else movie.axes


def calibration(movie: Geometry, axes: str) -> tuple[list[float], list[str]]:
    """The step and the unit along each of `axes`."""
    known = {a: (step, movie.unit) for a, step in zip(movie.space_axes, movie.spacing, strict=True)}
    known["T"] = movie.interval or 1.0, movie.time_unit
    about = [known.get(letter, (1.0, None)) for letter in axes]
    return [step for step, _ in about], [unit or "pixel" for _, unit in about]


def current_frame(viewer: Any, layer: Any, axes: str) -> int:
    """The index along the layer's time axis that the sliders point at; it may lie outside the layer."""
    return round(_slider_point(viewer, layer)[axes.index("T")]) if "T" in axes else 0


def _slider_point(viewer: Any, layer: Any) -> np.ndarray:
    return to_data(viewer, layer, viewer.dims.point)


def to_data(viewer: Any, layer: Any, position: Any) -> np.ndarray:
    """A place in the viewer's world as coordinates in a layer's data."""
    # While the last layer is being removed, the viewer already has fewer axes than it.
    position = ((0.0,) * layer.ndim + tuple(position))[-layer.ndim :]
    return np.array(layer.world_to_data(position / _in_viewer_units(viewer, layer)))


def to_world(viewer: Any, layer: Any, point: Any) -> np.ndarray:
    """The inverse of `to_data`."""
    return layer.data_to_world(point) * _in_viewer_units(viewer, layer)


def _in_viewer_units(viewer: Any, layer: Any) -> np.ndarray:
    """One of the layer's units along each axis. The sliders use the smallest unit of any layer."""
    shared = (viewer.layers.units or layer.units)[-layer.ndim :]
    return np.array(
        [(1 * own).to(str(unit)).magnitude for own, unit in zip(layer.units, shared, strict=True)], float
    )


def look_at(viewer: Any, layer: Any, axes: str, where: dict[str, float]) -> None:
    """Move the sliders to indices of the layer, given by axis letter, and pan if the point is out of view."""
    point = _slider_point(viewer, layer)
    for letter, index in where.items():
        if letter in axes:
            point[axes.index(letter)] = index
    world, first = to_world(viewer, layer, point), viewer.dims.ndim - layer.ndim
    for axis in viewer.dims.not_displayed:
        if axis >= first and axes[axis - first] in where:
            viewer.dims.set_point(axis, world[axis - first])
    shown = [axis - first for axis in viewer.dims.displayed]
    if "X" in where and len(shown) == 2 and min(shown) >= 0:
        low, high = layer.corner_pixels[:, shown]
        if np.any((point[shown] < low) | (point[shown] > high)):
            viewer.scene.camera.center = [world[axis] for axis in shown]


def zoom_to(viewer: Any, layer: Any, axes: str, where: dict[str, float], pixels: int) -> None:
    """Centre on an object so many `pixels` across, if it is too small to judge or may be off screen."""
    camera, first = viewer.scene.camera, viewer.dims.ndim - layer.ndim
    shown = [axis - first for axis in viewer.dims.displayed]
    if min(shown) < 0 or {axes[axis] for axis in shown} != {"Y", "X"}:
        return
    point = np.array([where.get(letter, 0) for letter in axes])
    centre, beside = (
        to_world(viewer, layer, point + step) for step in (0, np.eye(len(axes))[axes.index("X")])
    )
    wanted = LEAST_SHARE * min(viewer.canvas.size) / (pixels * np.linalg.norm(beside - centre))
    if camera.zoom < wanted / 2 or not all_in_view(viewer):
        camera.zoom, camera.center = max(camera.zoom, wanted), centre[shown].tolist()


def all_in_view(viewer: Any, slack: int = 0) -> bool:
    """Whether the canvas is zoomed out far enough to show the layers whole, but for `slack` pixels."""
    size = np.ptp(viewer.layers.extent.world, axis=0)[list(viewer.dims.displayed[-2:])]
    return bool(np.all(size * viewer.scene.camera.zoom <= np.add(viewer.canvas.size, slack)))
