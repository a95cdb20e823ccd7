"""From label movies to a model."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from .behaviour.discovering import discovery_states
from .behaviour.teaching import fit_reader
from .data.movie import LabelMovie, Movie
from .errors import InputError
from .evidence.appearance import MAX_EXAMPLES, SOLVED_LOSS, Appearance, learn_appearance
from .evidence.detector import MAX_FRAMES, Detector, train_detector
from .evidence.examples import Example
from .evidence.lighting import PaintedFrame
from .model import Model
from .priors.density import KernelDensity
from .priors.dynamics import TrainingPath, choose_prior, fit_dynamics
from .priors.modes import ONE_MODE, assign_modes, frame_names
from .priors.residual import ResidualModel
from .runtime.threads import single_threaded
from .settings import FitSettings
from .shapes.alignment import align
from .shapes.binning import Binning, Frame, bin_size, thickness_by_track
from .shapes.pooling import at_one_rate, on_one_grid, unbroken
from .shapes.pose import Moments
from .shapes.space import ShapeSpace
from .shapes.tracks import Shape, read_shapes

# Objects in one painted frame from which they are a crowd, which a detector is trained for.
CROWD = 3


@single_threaded()
def train(
    labels: list[LabelMovie],
    images: list[Movie] | None,
    modes: Any,
    settings: FitSettings,
    detects: bool = True,
) -> Model:
    """Learns a model. `modes` is None, a number, or for each movie a name, None or a name for each frame.

    Unless it `detects`, it gets no detector for crowds: another tool has found the objects.
    """
    if len({movie.ndim for movie in labels}) > 1:
        kinds = ", ".join(f"{movie.name!r} is {movie.ndim}D" for movie in labels)
        raise InputError(f"The training labels mix 2D and 3D ({kinds}). Fit a model for each.")
    names = frame_names(modes, labels)
    labels, images, pixel_um, resized = on_one_grid(labels, images)
    painted, notes = read_shapes(labels)
    if not painted:
        raise InputError(
            f"Nothing is painted in {' or '.join(repr(movie.name) for movie in labels)}. "
            "Paint the object in at least one frame, with the same label in each."
        )
    shapes = [shape for shape in painted if not shape.cut] or painted
    if cut := len(painted) - len(shapes):
        notes.append(f"The picture's edge cuts {cut} of the shapes. Those teach appearance only.")
    moments = [Moments.of(shape.patch.mask, shape.patch.box, shape.spacing) for shape in shapes]
    aligned = align(shapes, moments, settings.rotation, settings.scale)
    space = ShapeSpace.of(aligned, np.array([m.radius for m in moments]), settings.components)
    coefficients, frames, stretches = (
        space.project(aligned.fields),
        np.array([s.frame for s in shapes]),
        unbroken(shapes, labels),
    )
    paths = tuple(
        TrainingPath(
            first.movie, first.track, frames[run], coefficients[run], aligned.poses[run], 0 * frames[run]
        )
        for run in stretches
        for first in [shapes[run.start]]
    )
    steps, interval_s, retimed = at_one_rate(shapes, labels)
    notes += resized + retimed
    paths = tuple(path if steps[path.movie] == 1 else path.retimed(steps[path.movie]) for path in paths)
    # For each frame of the paths, the nearest of the shapes.
    nearest = np.concatenate(
        [run.start + path.frames - path.frames[0] for run, path in zip(stretches, paths, strict=True)]
    )
    mode_names: Sequence[str] = (ONE_MODE,)
    if settings.prior in ("auto", "ar-mixture") or (settings.prior == "kde" and modes is not None):
        states = partial(discovery_states, [shapes[i] for i in nearest], paths, space.radius)
        paths, mode_names = assign_modes(paths, names, modes if isinstance(modes, int) else None, states)
    prior, reason = settings.prior, "it was asked for."
    if prior == "auto":
        prior, reason, dynamics = choose_prior(
            space, paths, settings, len(mode_names), asked=modes is not None
        )
    else:
        dynamics = fit_dynamics(prior, space, paths, settings, len(mode_names))[0]
    if len(mode_names) > 1 and prior not in ("ar-mixture", "kde"):
        paths, mode_names = tuple(replace(path, modes=0 * path.modes) for path in paths), (ONE_MODE,)
    density = None
    if prior == "kde":
        density = KernelDensity.of(
            space.grid, aligned.fields[nearest], np.concatenate([path.modes for path in paths])
        )
    thicknesses = thickness_by_track([((s.movie, s.track), s.patch) for s in painted])
    appearance = detector = None
    if images is not None:
        appearance = _appearance(painted, images, bin_size(thicknesses), settings.appearance)
        if detects and (
            appearance.learned or (settings.appearance == "auto" and appearance.loss > SOLVED_LOSS)
        ):
            detector = _detector(painted, images, bin_size(thicknesses))
    detail = ResidualModel.of(aligned, space, stretches)
    return Model(
        settings, prior, reason, tuple(notes), tuple(mode_names), space, paths, dynamics, density, appearance,
        detail, tuple(thicknesses), np.array([s.mark for s in painted]), pixel_um, interval_s,
        fit_reader(painted, labels, names, paths, mode_names), detector,
    )  # fmt: skip


def _by_frame(shapes: list[Shape]) -> dict[tuple[int, int], list[Shape]]:
    out: dict[tuple[int, int], list[Shape]] = {}
    for shape in shapes:
        out.setdefault((shape.movie, shape.frame), []).append(shape)
    return dict(sorted(out.items()))


def _detector(shapes: list[Shape], images: list[Movie], side: int) -> Detector | None:
    crowded = [(key, together) for key, together in _by_frame(shapes).items() if len(together) >= CROWD]
    painted = [
        PaintedFrame(
            Frame(images[movie].frame(t), bins, t),
            [bins.patch(s.patch) for s in together],
            bins.spacing(together[0].spacing),
        )
        for (movie, t), together in crowded[:: len(crowded) // MAX_FRAMES + 1]
        for bins in [Binning(side, images[movie].shape)]
    ]
    return train_detector(painted) if painted else None


def _appearance(shapes: list[Shape], images: list[Movie], side: int, choice: str) -> Appearance:
    if len({movie.channels for movie in images}) > 1:
        kinds = ", ".join(f"{movie.name!r} has {movie.channels}" for movie in images)
        raise InputError(
            f"The training images differ in their number of channels ({kinds}). Give the same channels."
        )
    chosen = {shapes[i] for i in np.linspace(0, len(shapes) - 1, MAX_EXAMPLES).round().astype(int)}
    tracks = {key: number for number, key in enumerate(dict.fromkeys((s.movie, s.track) for s in shapes))}
    examples = []
    for (movie, t), together in _by_frame(shapes).items():
        if wanted := [shape for shape in together if shape in chosen]:
            bins = Binning(side, images[movie].shape)
            frame, patches = Frame(images[movie].frame(t), bins), {s: bins.patch(s.patch) for s in together}
            examples += [
                Example.cut(
                    frame,
                    patches[s],
                    [*patches.values()],
                    bins.spacing(s.spacing),
                    tracks[movie, s.track],
                    movie,
                    t,
                )
                for s in wanted
            ]
    return learn_appearance(examples, choice)
