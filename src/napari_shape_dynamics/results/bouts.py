"""Bouts: the stretches in which an object keeps to one mode, and what is counted from them."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from ..data.movie import Movie
from .modes import TrackModes
from .tables import units


def bouts_table(modes: Mapping[int, TrackModes], names: Sequence[str], movie: Movie) -> pd.DataFrame:
    """A row for each bout. It ends when the frame after its last begins, or when the object goes missing."""
    edges = np.append(movie.frame_times, movie.frame_times[-1] + (movie.interval or 1.0))
    parts = [np.empty((5, 0), np.int64)]
    for label in sorted(modes):
        frames, _, own, _ = modes[label]
        frames, own = frames[own >= 0], own[own >= 0]
        gaps = np.diff(frames, prepend=-2, append=-2) != 1
        cuts = np.flatnonzero(gaps | (np.diff(own, prepend=-1, append=-1) != 0))
        first, after = cuts[:-1], cuts[1:]
        complete = ~gaps[first] & ~gaps[after]
        parts.append(
            np.array([np.full(len(first), label), own[first], frames[first], frames[after - 1], complete])
        )
    label, mode, first, last, complete = np.hstack(parts)
    columns = {
        "label": label,
        "mode": [names[number] for number in mode],
        "start": edges[first],
        "end": edges[last + 1],
        "duration": edges[last + 1] - edges[first],
        "first": first,
        "last": last,
        "complete": complete.astype(bool),
        "time_unit": units(movie, len(label))["time_unit"],
    }
    return pd.DataFrame(columns)


def budget_table(bouts: pd.DataFrame, names: Sequence[str], movie: Movie) -> pd.DataFrame:
    """A row for each label and mode: its bouts, their total and mean duration, and its share of the time."""
    every = pd.MultiIndex.from_product([bouts["label"].unique(), names], names=["label", "mode"])
    table = bouts.groupby(["label", "mode"])["duration"].agg(bouts="count", duration="sum")
    table = table.reindex(every, fill_value=0)
    return table.assign(
        share=table["duration"] / table.groupby("label")["duration"].transform("sum"),
        mean_duration=table["duration"] / table["bouts"],
        time_unit=units(movie, len(table))["time_unit"],
    ).reset_index()


def transitions_table(bouts: pd.DataFrame) -> pd.DataFrame:
    """A row for each label and change of mode: its count, and its share of the changes from that mode."""
    later = bouts.shift(-1)
    changes = bouts.assign(to=later["mode"])[
        (later["label"] == bouts["label"]) & (later["first"] == bouts["last"] + 1)
    ]
    table = changes.rename(columns={"mode": "from"}).groupby(["label", "from", "to"]).size().to_frame("count")
    return table.assign(
        share=table["count"] / table.groupby(["label", "from"])["count"].transform("sum")
    ).reset_index()
