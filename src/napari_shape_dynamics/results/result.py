"""The outlines of a movie, with what is needed to go on working on them."""

from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from ..data.edit import Edit
from ..data.movie import LabelMovie, Movie
from ..data.outline import FrameUpdate, Outline
from ..data.patch import Patch
from ..data.seeds import Seeds, as_seeds
from ..errors import InputError
from ..model import Model
from ..settings import SegmentSettings
from .doubts import UNSURE_SEED, SeedDoubts
from .editing import TrackEditor
from .families import tracks_graph
from .history import changed_outlines
from .lineage import life_of, lineage_table
from .modes import TrackModes, taught, track_modes
from .output import LabelOutput
from .packing import kept

if TYPE_CHECKING:
    import pandas as pd

Layer = Literal["labels", "probability", "inferred"]
# Stands in `Result.pending` for the daughters and other objects that a run has yet to find.
UNFOUND = 0


@dataclass(eq=False, repr=False)
class Result:
    """The outlines of one movie. Pixels and tables are made from `outlines` when they are asked for.

    Attributes
    ----------
    seeds : dict
        What is painted, as `seeds[frame][label]`. Change it with `correct` and `retract`.
    evidence : Movie or None
        Another tool's probabilities, if they stand in for the model's appearance.
    out : array or None
        Where the labels are written, each frame as it becomes final.
    searches : bool
        Whether objects are searched for, because no seeds were given.
    outlines : dict
        `outlines[label][frame]` is an `Outline`.
    pending : dict
        For each label, the frames that a run set out to do and has not finished.
    corrected : set
        The (label, frame) pairs that were corrected since the last run.
    parents : dict
        The mother of each label that has one. `lineage` shows it.
    edits : list of Edit
        The edits in force, oldest first. Make them and take them back through `edit`.
    candidates : LabelMovie or None
        Another tool's objects in each frame, if they are linked and mended in place of a search.
    confirmed : dict
        `confirmed[label][frame]` is the confidence that an outline had when `confirm` called it right.
    networks : set of str
        The name and checksum of the pretrained weights that its runs have used.
    network_problem : str
        Why the last run that wanted the pretrained network went on without it. `notes` shows it.
    inputs : tuple of str
        The files that the seeds came from. Like the movie's, they are never written over.
    """

    movie: Movie
    model: Model
    settings: SegmentSettings = field(default_factory=SegmentSettings)
    seeds: Seeds = field(default_factory=dict)
    evidence: Movie | None = None
    out: Any = None
    searches: bool = False
    outlines: dict[int, dict[int, Outline]] = field(default_factory=dict)
    pending: dict[int, set[int]] = field(default_factory=dict)
    corrected: set[tuple[int, int]] = field(default_factory=set)
    parents: dict[int, int] = field(default_factory=dict)
    edits: list[Edit] = field(default_factory=list)
    candidates: LabelMovie | None = None
    networks: set[str] = field(default_factory=set)
    network_problem: str = ""
    inputs: tuple[str, ...] = ()
    confirmed: dict[int, dict[int, float]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        inputs = [movie for movie in (self.movie, self.evidence, self.candidates) if movie is not None]
        self._output = None if self.out is None else LabelOutput(self.out, self.movie, inputs)
        self._stored, self._doubts = 0, SeedDoubts()
        self._replaced: dict[tuple[int, int], Outline | None] = {}
        self._tables: dict[str, tuple[Model, Any]] = {}
        for frame, patches in self.seeds.items():
            for label, patch in patches.items():
                if frame not in self.outlines.get(label, {}):
                    self._store(label, frame, self._as_painted(patch, None))
                self._doubts.note(label, frame, self.outlines[label][frame])
        if self._output:
            self._output.changed.clear()  # seeds reach `out` with the run that covers them

    def __repr__(self) -> str:
        return f"<Result of {self.movie.name!r}: {len(self.outlines)} objects in {len(self.movie)} frames>"

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of `labels`: the movie's, less channels."""
        return self.movie.label_shape

    @property
    def dtype(self) -> np.dtype:
        """An integer type that holds every label."""
        return np.promote_types(np.uint16, np.min_scalar_type(max(self.outlines, default=0)))

    @property
    def finds_new(self) -> bool:
        """Whether a run follows every object of the kind, and not just the painted ones and their
        daughters."""
        return self.searches or self.settings.find_new

    @property
    def complete(self) -> bool:
        """False after a run was cancelled, until it is resumed."""
        return not any(self.pending.values())

    @property
    def notes(self) -> tuple[str, ...]:
        """What a user should know about how it was made; mostly nothing."""
        without = "Tracked without the pretrained network, which would probably have done better."
        return (f"{without} {self.network_problem}",) if self.network_problem else ()

    @property
    def labels(self) -> Any:
        """The label movie: `out` if that was given, or else a NumPy array."""
        if self.out is None and not (self._output and np.can_cast(self.dtype, self._output.array.dtype)):
            self._output = LabelOutput(self._movie_of("labels"), self.movie, [])
            self.take_over(range(len(self.movie)))
        self.flush()
        return self._output and self._output.array

    @property
    def probability(self) -> np.ndarray:
        """For each pixel, the chance that it belongs to an object, from 0 to 255."""
        return self._movie_of("probability")

    @property
    def inferred(self) -> np.ndarray:
        """Labels of just those pixels that come from the prior because the image did not show them."""
        return self._movie_of("inferred")

    @property
    def weights(self) -> "pd.DataFrame":
        """A column for each mode, indexed by (label, frame). Rows sum to 1."""
        from .tables import weights_table

        return self._table(
            "weights", lambda: weights_table(self.outlines, self._modes(), self.model.mode_names)
        )

    @property
    def table(self) -> "pd.DataFrame":
        """A row for each label and frame, in physical units where the movie is calibrated."""
        from .tables import measurements_table

        return self._table(
            "table", lambda: measurements_table(self.outlines, self._modes(), self.model, self.movie)
        )

    @property
    def bouts(self) -> "pd.DataFrame":
        """A row for each stretch in which an object keeps to one mode."""
        from .bouts import bouts_table

        return self._table("bouts", lambda: bouts_table(self._modes(), self.model.mode_names, self.movie))

    @property
    def budget(self) -> "pd.DataFrame":
        """A row for each label and mode, with the time spent in it."""
        from .bouts import budget_table

        return budget_table(self.bouts, self.model.mode_names, self.movie)

    @property
    def transitions(self) -> "pd.DataFrame":
        """A row for each label and change from one mode to another, with how often it happens."""
        from .bouts import transitions_table

        return transitions_table(self.bouts)

    @property
    def summary(self) -> "pd.DataFrame":
        """A row for each object: its size, its period and the way that it went."""
        from .summary import summary_table

        return self._table("summary", lambda: summary_table(self.outlines, self.movie))

    @property
    def min_bout(self) -> int:
        """The fewest frames that a bout may have. It changes `mode` and the bouts, not the weights."""
        return self.settings.min_bout

    @min_bout.setter
    def min_bout(self, frames: int) -> None:
        self.settings = self.settings.of(self.settings.to_dict() | {"min_bout": frames})
        self._tables.clear()

    def correct_mode(self, label: int, frames: int | Iterable[int], mode: str | None) -> None:
        """Name the mode of some frames of one object; None takes their name back. The name may be new.

        They keep it from then on. `model` becomes one that has learned from them, so other frames may change.
        """
        self.model = taught(self.model, self.outlines, self.movie, label, frames, mode)

    @property
    def lineage(self) -> "pd.DataFrame":
        """A row for each label that has an outline.

        `first` and `last` are frames, and `parent` is 0 for none. `end` is "divides", "leaves" (the picture),
        "vanishes" or "lasts" (to the movie's end). `generation` counts its mothers. `cycle` is the time from
        birth to division, where the movie shows both.
        """
        return self._table("lineage", lambda: lineage_table(self.outlines, self.parents, self.movie))

    @property
    def edit(self) -> TrackEditor:
        """Edits of tracks: `start`, `end`, `divide`, `swap`, `join`, `delete` and `take_back`."""
        return TrackEditor(self)

    def tracks(self) -> tuple[np.ndarray, "pd.DataFrame"]:
        """Rows of (label, frame, [z,] y, x) in pixels, for napari's Tracks layer, and their features."""
        table = self.table.dropna(subset="centroid_x").reset_index(drop=True)
        centres = table.filter(like="centroid_").to_numpy() / self.movie.spacing
        return np.column_stack([table["label"], table["frame"], centres]), table

    def tracks_graph(self) -> dict[int, list[int]]:
        """The lineage as the `graph` of napari's Tracks layer."""
        return tracks_graph(self.lineage)

    def at(self, frame: int) -> dict[int, Outline]:
        """The outlines of one frame by label, in the order of drawing: what was painted lies on top."""
        found = [(label, track[frame]) for label, track in list(self.outlines.items()) if frame in track]
        return dict(sorted(found, key=lambda item: item[1].status == "painted"))

    def draw(self, frame: int, layer: Layer = "labels", into: np.ndarray | None = None) -> np.ndarray:
        """One frame of `labels`, `probability` or `inferred`. `into`, if given, must hold zeros."""
        if into is None:
            into = np.zeros(self.movie.shape, np.uint8 if layer == "probability" else self.dtype)
        for label, outline in self.at(frame).items():
            patch = outline.patch
            window = into[patch.box]
            if layer == "probability":
                np.maximum(window, outline.probability, out=window)
            else:
                window[patch.mask if layer == "labels" else outline.inferred] = label
        return into

    def record(self, update: FrameUpdate) -> None:
        """Take in one frame from a run. What is painted now stays, even if the run started earlier."""
        frame, painted = update.frame, self.seeds.get(update.frame, {})
        for label, outline in update.outlines.items():
            if label in painted:
                current = outline.status == "painted" and outline.patch.iou(painted[label]) == 1
            else:
                current = outline.status != "painted"
            if current:
                self._store(label, frame, self._doubts.applied(label, frame, outline))
                self._replaced.pop((label, frame), None)
            waiting = self.pending.setdefault(label, set())
            (waiting.discard if update.final else waiting.add)(frame)
        for label in update.removed:
            if label not in painted and frame in self.outlines.get(label, {}):
                self._store(label, frame, None)
            self.pending.get(label, set()).discard(frame)
        for label, parent in update.parents.items():
            self.parents[label] = parent
            if not parent:
                del self.parents[label]
        if update.network or update.network_problem:
            self.networks = self.networks | {update.network} - {""}
            self.network_problem = update.network_problem
        if update.final:
            if self._output and frame in self._output.whole:
                self._output.changed.setdefault(frame, set())  # also a frame with no objects is replaced
            self.pending.get(UNFOUND, set()).discard(frame)
            if self.out is not None:
                self._write(frame)

    def take_over(self, frames: Iterable[int]) -> None:
        """Let these frames of `out` be replaced whole when they are written, as all objects are done."""
        if self._output:
            self._output.whole.update(frames)

    def flush(self) -> None:
        """Write the frames of `labels` that are out of date."""
        for frame in sorted(self._output.changed) if self._output else ():
            self._write(frame)

    def calibrate(
        self,
        spacing: float | Sequence[float] | None = None,
        unit: str | None = None,
        interval: float | None = None,
        time_unit: str | None = None,
    ) -> None:
        """Change the pixel size or the frame interval. The outlines stay; tables and files follow.

        A number without a unit is in the movie's own. A unit without a number converts to that unit.
        """
        before, self.movie = self.movie, self.movie.calibrated(spacing, unit, interval, time_unit)
        marks = set(self.model.marks.tolist())
        if any(patch.mark in marks for patches in self.seeds.values() for patch in patches.values()):
            # The model was learned on this very movie, so the next run must not rescale it to fit.
            width = self.movie.pixel_um and self.movie.pixel_um * self.movie.spacing[-1]
            reader = self.model.reader and self.model.reader.recalibrated(before, self.movie)
            self.model = replace(self.model, pixel_um=width, interval_s=self.movie.interval_s, reader=reader)
        factors = np.append(np.divide(self.movie.spacing, before.spacing), (1, 1))
        holders: list[dict[Any, Any]] = [*self.outlines.values(), self._replaced]
        for outlines in holders:
            for key, outline in outlines.items():
                if outline:
                    # `replace` would unpack its pixels, and `copy` takes several times as long.
                    outlines[key] = scaled = object.__new__(type(outline))
                    vars(scaled).update(vars(outline), pose=outline.pose * factors)
        self._tables.clear()

    def correct(self, label: int, frame: int, mask: Patch | np.ndarray | None) -> None:
        """Paint one object in one frame; None or an empty mask says that it is not there.

        No run changes it from then on. `update` redoes the frames round it.
        """
        patch = as_seeds({frame: {label: mask}}, self.movie)[frame][label]
        painted = self.seeds.setdefault(frame, {})
        for other, own in list(painted.items()):
            if other != label and (taken := own.mask & patch.within(own.box)).any():
                self._paint(other, frame, Patch.around(own.mask & ~taken, own.box))
        self._paint(label, frame, patch)

    def retract(self, label: int, frame: int) -> None:
        """Make a painted object a prediction again. This undoes `correct`."""
        if label not in self.seeds.get(frame, {}):
            raise InputError(
                f"Label {label} is not painted in frame {frame}, so there is nothing to take back."
            )
        del self.seeds[frame][label]
        if not self.seeds[frame]:
            del self.seeds[frame]
        # If no run has seen the correction, taking it back leaves nothing to update.
        unseen = (label, frame) in self.corrected and (label, frame) in self._replaced
        (self.corrected.discard if unseen else self.corrected.add)((label, frame))
        self._store(label, frame, self._replaced.pop((label, frame), None))

    def confirm(self, label: int, frame: int) -> None:
        """Say that an outline, or its absence, is right. It counts as painted, and leaves `review_list`."""
        track = self.outlines.get(label, {})
        if (outline := track.get(frame)) is None:
            raise InputError(f"Label {label} is not followed in frame {frame}. Pick a frame that it is in.")
        if outline.status == "painted":
            if outline.flag != UNSURE_SEED:
                return
            self.corrected.add((label, frame))  # the doubt has lowered the confidence of its other frames
        for step in (-1, 1) if outline.flag else ():
            t = frame + step
            while t in track and track[t].flag == outline.flag:
                self._store(label, t, replace(track[t], flag=""))
                t += step
        self.confirmed.setdefault(label, {})[frame] = float(outline.confidence)
        self.put(label, frame, replace(outline, status="painted", confidence=1.0, flag=""))

    def copy(self) -> "Result":
        """A result that can change apart from this one. It shares the pixels, and does not write to `out`."""
        twin = copy(self)
        vars(twin).update({name: _unshared(value) for name, value in vars(self).items()})
        twin.out, twin._output, twin._tables = None, None, {}
        return twin

    def restore(self, earlier: "Result") -> None:
        """Go back to the state of a `copy`."""
        if self._output:
            for label, frame in changed_outlines(earlier, self):
                self._output.changed.setdefault(frame, set()).add(label)
        vars(self).update(vars(earlier.copy()), out=self.out, _output=self._output)

    def put(self, label: int, frame: int, outline: Outline | None) -> None:
        """Set or remove one outline, for an edit. It is among the seeds if its status is painted."""
        self._store(label, frame, outline)
        self._replaced.pop((label, frame), None)
        if outline and outline.status == "painted":
            self.seeds.setdefault(frame, {})[label] = outline.patch
        elif self.seeds.get(frame, {}).pop(label, None) and not self.seeds[frame]:
            del self.seeds[frame]

    def forget_empty(self, labels: Iterable[int]) -> None:
        """Remove those of `labels` that have pixels in no frame."""
        for label in [label for label in labels if not life_of(self.outlines.get(label, {}))]:
            for frame in list(self.outlines.get(label, {})):
                self.put(label, frame, None)
            self.pending.pop(label, None)
            self.corrected -= {pair for pair in self.corrected if pair[0] == label}

    def replaced(self) -> dict[tuple[int, int], Outline]:
        """By (label, frame), what the corrections since the last run were painted over."""
        return {key: outline for key, outline in self._replaced.items() if outline}

    def absence(self) -> Outline:
        """The outline of an object that is not in a frame."""
        return replace(self._as_painted(Patch.nothing(self.movie.ndim), None), status="absent")

    def _paint(self, label: int, frame: int, patch: Patch) -> None:
        before = self.outlines.get(label, {}).get(frame)
        if label not in self.seeds[frame] and (label, frame) not in self.corrected:
            self._replaced[label, frame] = before
        self._store(label, frame, self._as_painted(patch, before))
        self.seeds[frame][label] = patch
        self.corrected.add((label, frame))

    def _as_painted(self, patch: Patch, before: Outline | None) -> Outline:
        """The outline of a seed that no run has described yet."""
        modes = len(self.model.modes)
        return Outline(
            patch=patch,
            probability=patch.mask * np.uint8(255),
            inferred=np.zeros_like(patch.mask),
            status="painted",
            confidence=1.0,
            weights=before.weights if before else np.full(modes, 1 / modes),
            coefficients=np.full(len(self.model.space.variances), np.nan),
            pose=np.full(self.movie.ndim + 2, np.nan),
            reliance=0.0,
        )

    def _store(self, label: int, frame: int, outline: Outline | None) -> None:
        if self._output:
            if self.out is not None and label not in self.outlines:
                self._output.check_label(label)
            self._output.changed.setdefault(frame, set()).add(label)
        self._doubts.note(label, frame, outline)
        track = self.outlines.setdefault(label, {})
        if outline:
            self._stored += outline.probability.size
            track[frame] = kept(outline, self._stored)
        else:
            del track[frame]
            if not track:
                del self.outlines[label]
                self.parents.pop(label, None)
        self._tables.clear()

    def _movie_of(self, layer: Layer) -> np.ndarray:
        pixels = np.zeros(self.shape, np.uint8 if layer == "probability" else self.dtype)
        frames = self.movie.labels(pixels)
        for frame in range(len(frames)):
            self.draw(frame, layer, frames.frame(frame))
        return pixels

    def _write(self, frame: int) -> None:
        if self._output and frame in self._output.changed:
            self._output.write(frame, self.draw(frame), self.at(frame))

    def _modes(self) -> dict[int, TrackModes]:
        model, movie, settings = self.model, self.movie, self.settings
        return self._table(
            "modes",
            lambda: {label: track_modes(own, model, movie, settings) for label, own in self.outlines.items()},
        )

    def _table(self, name: str, make: Any) -> Any:
        if name not in self._tables or self._tables[name][0] is not self.model:
            self._tables[name] = self.model, make()
        return self._tables[name][1].copy()


def _unshared(value: Any) -> Any:
    """A copy of a container and of the containers directly in it. Anything else is never changed in place."""
    if isinstance(value, SeedDoubts):
        twin = copy(value)
        vars(twin).update({name: _unshared(part) for name, part in vars(value).items()})
        return twin
    if isinstance(value, dict):
        return {
            key: copy(item) if isinstance(item, dict | set | list) else item for key, item in value.items()
        }
    return copy(value) if isinstance(value, set | list) else value
