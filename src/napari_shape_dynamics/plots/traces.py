"""The numbers behind a plot along time: one column of a result, for one object or for all."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ..data.movie import Movie
from ..data.units import SYMBOLS
from ..errors import InputError
from ..results.columns import DOUBTFUL, UNITS, WEIGHTS, plottable
from ..results.modes import track_modes
from ..results.tables import measurements_table, units

if TYPE_CHECKING:
    from ..results.result import Result


@dataclass(frozen=True, eq=False)
class Traces:
    """Rows of a result's table, with the `values` (N, 1) of `column` or (N, K) of weights.

    `modes` numbers each row's mode among `names`, with -1 for none, and `named` says whether the user
    gave it. `label` is None if all are shown.
    """

    movie: Movie
    column: str
    label: int | None
    names: tuple[str, ...]
    table: pd.DataFrame
    values: np.ndarray
    modes: np.ndarray
    named: np.ndarray

    @classmethod
    def of(cls, result: "Result", column: str | None = None, label: int | None = None) -> "Traces":
        """By default the weights if there are modes, or else the size, of every object."""
        labels, known = sorted(result.outlines), plottable(result.model, result.movie)
        if label is not None and label not in labels:
            raise InputError(
                f"The result has no label {label}. Its labels are: {', '.join(map(str, labels))}."
            )
        column = WEIGHTS if column == "mode" else column or next(iter(known))
        if column not in (WEIGHTS, *known):
            raise InputError(f"There is no column {column!r} to plot. Choose from: {', '.join(known)}.")
        labels = labels if label is None else [label]
        outlines = {own: result.outlines[own] for own in labels}
        modes = {
            own: track_modes(outlines[own], result.model, result.movie, result.settings) for own in labels
        }
        table = measurements_table(
            outlines, modes, result.model, result.movie, column.startswith("intensity")
        )
        names, numbers = result.model.mode_names, np.concatenate([[], *(own.modes for own in modes.values())])
        if column == WEIGHTS:
            values = np.vstack([np.empty((0, len(names))), *(own.weights for own in modes.values())])
        else:
            values = table.reindex(columns=[column]).to_numpy(float)
        values = np.where(table[["centroid_x"]].notna(), values, np.nan)
        only = labels[0] if len(labels) == 1 else None
        named = np.concatenate([[], *(own.named for own in modes.values())])
        return cls(result.movie, column, only, names, table, values, numbers.astype(int), named.astype(bool))

    @property
    def doubtful(self) -> np.ndarray:
        table = self.table
        unsure = (table["status"] == "seen") & (table["confidence"] < DOUBTFUL)
        return (unsure | table["status"].isin(["predicted", "lost"]) | (table["flag"] != "")).to_numpy()

    @property
    def follows(self) -> np.ndarray:
        """Whether each row is the next frame of the object in the row before."""
        return ((self.table["label"].diff() == 0) & (self.table["frame"].diff() == 1)).to_numpy()

    @property
    def titles(self) -> tuple[str, str]:
        """Those of the time axis and of the column, with their units."""
        length, time = (SYMBOLS.get(own[0], own[0]) for own in units(self.movie, 1).values())
        unit = UNITS.get(self.column, "").format(length=length, time=time)
        name = "weight" if self.column == WEIGHTS else self.column.replace("_", " ")
        return "frame" if time == "frame" else f"time ({time})", f"{name} ({unit})" if unit else name
