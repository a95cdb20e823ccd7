"""The semi-supervised task of DAVIS 2016 and 2017: region similarity J and boundary accuracy F."""

import math
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import numpy as np
from PIL import Image
from scipy.spatial import KDTree

import napari_shape_dynamics as nsd
from napari_shape_dynamics.io.names import visible

from ..measuring import once

# Among numbered objects, pixels of this value belong to no object and are not scored.
VOID = 255
# Boundaries agree if they are within this share of the picture's diagonal.
TOLERANCE = 0.008


@dataclass(frozen=True)
class Sequence:
    """With `merged`, all of a frame's objects count as one, as in DAVIS 2016."""

    name: str
    images: Path
    annotations: Path
    merged: bool
    shrink: int

    def score(self, **options):
        """A row for each object of the first frame. The first and the last frame are not scored."""
        files = sorted(file for file in visible(self.images) if file.suffix == ".jpg")
        masks = [self.annotations / f"{file.stem}.png" for file in files]
        if missing := [mask for mask in masks if not mask.is_file()]:
            raise nsd.InputError(f"{str(missing[0])!r} is missing. Pick a split with every frame annotated.")
        if len(files) < 3:
            raise nsd.InputError(f"{str(self.images)!r} has {len(files)} frames, and scoring needs three.")
        images = np.stack([self._picture(file) for file in files])
        truth = np.stack([self._annotation(file) for file in masks])
        if np.isin(truth[0], (0, VOID)).all():  # DAVIS 2016's own masks are black and white
            truth = truth.clip(0, 1)
        elif self.merged:
            truth = np.where(truth == VOID, truth, truth.clip(0, 1))
        seeds = {0: np.where(truth[0] == VOID, 0, truth[0])}
        seconds, labels = once(lambda: nsd.segment(images, seeds=seeds, axes="TYXC", **options).labels)
        objects = np.setdiff1d(seeds[0], [0])
        for label in objects:
            frames = zip(labels[1:-1], truth[1:-1], strict=True)
            pairs = [((found == label) & (true != VOID), true == label) for found, true in frames]
            j, f = (float(np.mean([measure(*pair) for pair in pairs])) for measure in (jaccard, boundary_f))
            yield {
                "Sequence": self.name,
                "Object": int(label),
                "J": j,
                "F": f,
                "J&F": (j + f) / 2,
                "ms a frame, all objects": f"{1e3 * seconds / len(files):.0f}",
            }

    def _picture(self, file):
        with Image.open(file) as picture:
            return np.asarray(self._shrunk(picture.convert("RGB"), Image.Resampling.BOX))

    def _annotation(self, file):
        with Image.open(file) as picture:
            ids = picture if picture.mode == "P" else picture.convert("L")
            return np.asarray(self._shrunk(ids, Image.Resampling.NEAREST))

    def _shrunk(self, picture, resampling):
        return picture.resize([max(side // self.shrink, 1) for side in picture.size], resampling)


def sequences(root, split=None, resolution="480p", shrink=1):
    lists = {
        file.relative_to(root / "ImageSets").with_suffix("").as_posix(): file
        for file in root.glob("ImageSets/*/*.txt")
    }
    split = split or next(
        (name for name in ("2017/val", "2016/val", f"{resolution}/val") if name in lists), "val"
    )
    if split not in lists:
        raise nsd.InputError(
            f"{str(root / 'ImageSets')!r} has no list {split!r}. Give --split one of: "
            f"{', '.join(sorted(lists)) or '(there is none)'}."
        )
    if shrink < 1:
        raise nsd.InputError(f"--shrink is {shrink}. Give 1 or more.")
    # A line holds a sequence's name, or in DAVIS 2016 the paths of one frame and its annotation.
    lines = [PurePosixPath(word) for word in lists[split].read_text(encoding="utf-8-sig").split()]
    found = [
        Sequence(
            name,
            root / "JPEGImages" / resolution / name,
            root / "Annotations" / resolution / name,
            split.startswith("2016/"),
            shrink,
        )
        for name in dict.fromkeys(line.parent.name or line.name for line in lines)
    ]
    if missing := [one.images for one in found if not one.images.is_dir()]:
        raise nsd.InputError(f"{str(missing[0])!r} is missing, but {split} lists it. Check --resolution.")
    return found


def jaccard(found, true):
    union = np.count_nonzero(found | true)
    return np.count_nonzero(found & true) / union if union else 1.0


def boundary_f(found, true):
    """The harmonic mean of the shares of each mask's boundary that lie near the other's."""
    reach, edges = math.ceil(TOLERANCE * math.hypot(*true.shape)), (_boundary(found), _boundary(true))
    if not all(map(len, edges)):
        return float(not any(map(len, edges)))
    precision, recall = (np.mean(KDTree(b).query(a)[0] <= reach) for a, b in (edges, edges[::-1]))
    return 2 * precision * recall / (precision + recall) if precision + recall else 0.0


def _boundary(mask):
    """The pixels that differ from their neighbour to the right, below, or both."""
    wide = np.pad(mask, (0, 1), "edge")
    return np.argwhere((mask != wide[:-1, 1:]) | (mask != wide[1:, :-1]) | (mask != wide[1:, 1:]))
