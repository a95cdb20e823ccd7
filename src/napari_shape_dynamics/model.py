"""What was learned. It saves and loads itself."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from .archive import read_archive, write_archive
from .atomic import PathLike
from .errors import InputError
from .evidence.appearance import Appearance
from .priors.density import KernelDensity
from .priors.dynamics import TrainingPath
from .priors.mixture import Mixture
from .records import flatten, rebuild
from .settings import FitSettings
from .shapes.space import ShapeSpace

FORMAT_VERSION = 1
PRIOR_NAMES = {
    "ar-mixture": "a mixture of autoregressive models",
    "ar": "an autoregressive model",
    "pca": "a static Gaussian on the components",
    "kde": "a kernel density on the training shapes",
    "none": "none (Chan-Vese)",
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
    keep : float
        The share of the detail that PCA misses which lasts from one frame to the next.
    slack : float
        How far, in pixels, an outline strays from its prediction beyond what PCA describes.
    thicknesses : tuple of float
        Area over perimeter of each training track, in pixels. It decides how frames are binned.
    marks : np.ndarray
        The checksums of the training shapes, which tell new seeds from known ones.
    pixel_um, interval_s : float or None
        The training movies' pixel width and time between frames, where they were calibrated.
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
    keep: float
    slack: float
    thicknesses: tuple[float, ...]
    marks: np.ndarray
    pixel_um: float | None
    interval_s: float | None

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
            f"{_counted(len(self.space.variances), 'component')}, "
            f"keeping {self.space.variance_kept:.0%} of the variance.",
            f"Prior: {PRIOR_NAMES[self.prior]}, because {self.reason}",
        ]
        if self.prior in ("ar", "ar-mixture"):
            orders = zip(self.modes, self.dynamics.models, strict=True)
            lines.append(
                "Modes: " + ", ".join(f"{name} (order {model.order})" for name, model in orders) + "."
            )
        if self.appearance is None:
            lines.append("Appearance: none yet. It is learned from the seeds of each movie.")
        else:
            lines.append(f"Appearance: {self.appearance.kind}, because {self.appearance.reason}.")
        return "\n".join([*lines, *self.notes])

    def __repr__(self) -> str:
        return f"<Model: {self.ndim}D, prior {self.prior!r}, modes {self.modes}>"

    def rename_modes(self, names: Mapping[str, str]) -> "Model":
        """A copy in which the modes that are keys of `names` have new names."""
        if unknown := [name for name in names if name not in self.modes]:
            raise InputError(f"There is no mode {unknown[0]!r}. The modes are: {', '.join(self.modes)}.")
        modes = tuple(str(names.get(name, name)).strip() for name in self.modes)
        if "" in modes or len(set(modes)) < len(modes):
            raise InputError(f"The modes would be named {modes}. Give each a name of its own.")
        return replace(self, modes=modes)

    @cached_property
    def fingerprint(self) -> str:
        """A hash of all that was learned."""
        meta, arrays = self.pack()
        digest = hashlib.sha256(json.dumps(meta, sort_keys=True).encode())
        for name in sorted(arrays):
            digest.update(np.ascontiguousarray(arrays[name]).tobytes())
        return digest.hexdigest()

    def pack(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        """The model as JSON and named arrays."""
        return flatten(self)

    @classmethod
    def unpack(cls, meta: dict[str, Any], arrays: dict[str, np.ndarray], source: str = "the file") -> "Model":
        """The inverse of `pack`. `source` names where they came from, for the error."""
        try:
            model = rebuild(cls, meta, arrays)
            model._check()
        except (KeyError, IndexError, TypeError, ValueError) as error:
            raise InputError(
                f"The model in {source} is incomplete ({error}). Fit and save it again."
            ) from error
        return model

    def _check(self) -> None:
        """Compiled code trusts these shapes, so a file must not be able to set them at odds."""
        space, count, modes = self.space, len(self.space.variances), len(self.dynamics.models)
        size = count + self.ndim + 2
        shapes = [
            (space.mean.shape, space.grid.shape),
            (space.components.shape, (count, *space.grid.shape)),
            (space.grid.cell.shape + space.grid.origin.shape + space.radii.shape, (self.ndim, self.ndim, 3)),
            (self.dynamics.transitions.shape, (modes, modes)),
            *(
                (m.offset.shape + m.matrices.shape[1:] + m.covariance.shape, (size,) * 5)
                for m in self.dynamics.models
            ),
            *(
                (p.coefficients.shape + p.poses.shape[1:], (len(p.frames), count, self.ndim + 2))
                for p in self.paths
            ),
        ]
        if any(found != wanted for found, wanted in shapes) or not self.paths or self.ndim not in (2, 3):
            raise ValueError("its arrays do not fit together")
        if self.prior not in PRIOR_NAMES or (self.density is None and len(self.modes) != modes):
            raise ValueError(f"prior {self.prior!r} with modes {self.modes}")

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Writes one `.npz` file, which appears at `path` only once it is whole."""
        write_archive(path, "model", FORMAT_VERSION, *self.pack(), overwrite=overwrite)


def load_model(path: PathLike) -> Model:
    """Reads what `Model.save` wrote. No code in the file is run."""
    return Model.unpack(*read_archive(path, "model", FORMAT_VERSION), source=repr(str(path)))


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"
