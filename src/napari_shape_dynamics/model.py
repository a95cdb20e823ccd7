"""What was learned. It saves and loads itself."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from .behaviour.reader import ModeReader
from .errors import InputError
from .evidence.appearance import Appearance
from .evidence.detector import Detector
from .priors.density import KernelDensity
from .priors.dynamics import TrainingPath
from .priors.mixture import Mixture
from .priors.residual import ResidualModel
from .settings import FitSettings
from .shapes.space import ShapeSpace
from .storage.archive import read_archive, write_archive
from .storage.atomic import PathLike
from .storage.consistency import (
    check_appearance,
    check_array,
    check_density,
    check_detector,
    check_dynamics,
    check_paths,
    check_reader,
    check_space,
    require,
)
from .storage.model_format import MODEL_FORMAT, model_fingerprint, pack_model, unpack_model

PRIOR_NAMES = {
    "ar-mixture": "shapes and several kinds of motion (a mixture of autoregressive models)",
    "ar": "shapes and one kind of motion (an autoregressive model)",
    "pca": "shapes, but not their order (a static Gaussian)",
    "kde": "only shapes like the painted ones (a kernel density)",
    "none": "nothing about shape (Chan-Vese)",
}


@dataclass(frozen=True, eq=False)
class Model:
    """Shapes, their dynamics and, if images were given, their appearance.

    Attributes
    ----------
    prior, reason : str
        The prior in use, never "auto", and why.
    modes : tuple of str
        The kinds of motion.
    detail : ResidualModel
        How far an outline strays from its prediction, beyond what PCA describes.
    thicknesses : tuple of float
        Area over perimeter of each training track, in pixels. It decides how frames are binned.
    marks : np.ndarray
        The checksums of the training shapes, which tell new seeds from known ones.
    pixel_um, interval_s : float or None
        The training movies' pixel width and time between frames, where they were calibrated.
    reader : ModeReader or None
        What reads the modes from finished outlines, if there are several. It also has the modes that were
        first named on a result, which have no dynamics until the next fit.
    detector : Detector or None
        What finds all such objects in a frame at once, if several were painted in one.
    """

    settings: FitSettings
    prior: str
    reason: str
    notes: tuple[str, ...]
    modes: tuple[str, ...]
    space: ShapeSpace
    paths: tuple[TrainingPath, ...]
    dynamics: Mixture
    density: KernelDensity | None
    appearance: Appearance | None
    detail: ResidualModel
    thicknesses: tuple[float, ...]
    marks: np.ndarray
    pixel_um: float | None
    interval_s: float | None
    reader: ModeReader | None = None
    detector: Detector | None = None

    @property
    def mode_names(self) -> tuple[str, ...]:
        """The modes that results have weights for: `modes`, and any that were named on a result since."""
        return self.reader.names if self.reader else self.modes

    @property
    def ndim(self) -> int:
        return self.space.mean.ndim

    def describe(self) -> str:
        """What was learned, in plain words."""
        shapes, tracks = sum(len(p.frames) for p in self.paths), len({(p.movie, p.label) for p in self.paths})
        pose = ["position"] + ["heading"] * self.space.rotates + ["size"] * self.space.scales
        lines = [
            f"Learned from {_counted(shapes, 'shape')} in {_counted(tracks, 'track')}, "
            f"aligned by {' and '.join(pose)}.",
            f"The shape varies in {_counted(count, 'way')} (components), which make up "
            f"{self.space.variance_kept:.0%} of the differences between the shapes."
            if (count := len(self.space.variances))
            else "It knows one shape only, so outlines follow the image.",
            f"Prior: {PRIOR_NAMES[self.prior]}, because {self.reason}",
        ]
        if self.prior in ("ar", "ar-mixture"):
            orders = zip(self.modes, self.dynamics.models, strict=True)
            lines.append(
                "Modes: "
                + ", ".join(f"{name} (looks back {_counted(model.order, 'frame')})" for name, model in orders)
                + "."
            )
        if self.reader:
            lines.append(self.reader.describe())
        if self.appearance is None:
            lines.append("Appearance: none yet. It is learned from the seeds of each movie.")
        else:
            lines.append(f"Appearance: {self.appearance.kind}, because {self.appearance.reason}.")
        return "\n".join([*lines, *self.notes])

    def __repr__(self) -> str:
        return f"<Model: {self.ndim}D, prior {self.prior!r}, modes {self.modes}>"

    def rename_modes(self, names: Mapping[str, str]) -> "Model":
        """A copy in which the modes that are keys of `names` have new names."""
        known = {name: str(names.get(name, name)).strip() for name in (*self.modes, *self.mode_names)}
        if unknown := [name for name in names if name not in known]:
            raise InputError(f"There is no mode {unknown[0]!r}. The modes are: {', '.join(known)}.")
        if "" in (new := tuple(known.values())) or len(set(new)) < len(new):
            raise InputError(f"The modes would be named {new}. Give each a name of its own.")
        reader = self.reader and replace(self.reader, names=tuple(known[name] for name in self.mode_names))
        return replace(self, modes=new[: len(self.modes)], reader=reader)

    @cached_property
    def fingerprint(self) -> str:
        """A hash of all that was learned."""
        return model_fingerprint(self)

    def pack(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        """The model as JSON and named arrays."""
        return pack_model(self)

    @classmethod
    def unpack(cls, meta: dict[str, Any], arrays: dict[str, np.ndarray], source: str = "the file") -> "Model":
        """The inverse of `pack`. `source` names where they came from, for the error."""
        return unpack_model(cls, cls._check, meta, arrays, source)

    def _check(self) -> None:
        """Raises a ValueError if the parts are at odds."""
        space, modes = self.space, len(self.modes)
        require(self.prior in PRIOR_NAMES and (self.prior == "kde") == (self.density is not None), "prior")
        require(len(set(self.modes)) == modes, "mode names")
        check_space(space)
        check_paths(self.paths, space, modes)
        check_dynamics(self.dynamics, space, 1 if self.density else modes)
        if self.density:
            check_density(self.density, space, modes)
        if self.reader:
            check_reader(self.reader)
        if self.appearance:
            check_appearance(self.appearance, self.ndim)
        if self.detector:
            check_detector(self.detector, self.ndim)
        check_array("marks", self.marks, (self.marks.size,), np.integer)
        detail = self.detail
        for values in detail.looseness, detail.novelty:
            check_array("detail", values, space.grid.shape, np.float32)
        require(0 <= detail.keep <= 1 and detail.slack >= 0 and detail.looseness.min() > 0, "detail")
        require(min(self.thicknesses, default=0) > 0, "thicknesses")
        require(all(step is None or step > 0 for step in (self.pixel_um, self.interval_s)), "calibration")

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Writes one `.npz` file, which appears at `path` only once it is whole."""
        write_archive(path, "model", MODEL_FORMAT, *self.pack(), overwrite=overwrite)


def load_model(path: PathLike) -> Model:
    """Reads what `Model.save` wrote. No code in the file is run."""
    return Model.unpack(*read_archive(path, "model", MODEL_FORMAT), source=repr(str(path)))


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"
