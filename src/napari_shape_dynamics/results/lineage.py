"""Who descends from whom, and when each track begins and ends."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from ..data.geometry import Geometry
from ..data.outline import Outline
from ..data.patch import at_edge

if TYPE_CHECKING:
    import pandas as pd

COLUMNS = ["label", "first", "last", "parent", "end", "generation", "cycle"]


def life_of(track: Mapping[int, Outline]) -> tuple[int, int] | None:
    """The first and the last frame in which a track has pixels, if it has any."""
    frames = [t for t, outline in track.items() if outline.present]
    return (min(frames), max(frames)) if frames else None


def lineage_table(
    outlines: Mapping[int, Mapping[int, Outline]], parents: Mapping[int, int], movie: Geometry
) -> "pd.DataFrame":
    """A row for each label that has pixels. `Result.lineage` describes the columns."""
    import pandas as pd

    lives = {label: life for label in sorted(outlines) if (life := life_of(outlines[label]))}
    mothers = {
        label: parent
        for label, parent in parents.items()
        if label in lives and parent in lives and lives[parent][1] < lives[label][0]
    }
    divided = {parent: lives[label][0] for label, parent in mothers.items()}
    generations: dict[int, int] = {}
    for label in sorted(lives, key=lives.__getitem__):
        generations[label] = generations[mothers[label]] + 1 if label in mothers else 0

    def end(label: int, last: int) -> str:
        if label in divided or last == len(movie) - 1:
            return "divides" if label in divided else "lasts"
        return "leaves" if at_edge(outlines[label][last].patch.box, movie.shape) else "vanishes"

    def cycle(label: int, first: int) -> float:
        whole = label in mothers and label in divided
        return float(movie.frame_times[divided[label]] - movie.frame_times[first]) if whole else np.nan

    rows = [
        (label, first, last, mothers.get(label, 0), end(label, last), generations[label], cycle(label, first))
        for label, (first, last) in lives.items()
    ]
    kinds = dict.fromkeys(COLUMNS, "int64") | {"end": "str", "cycle": "float64"}
    return pd.DataFrame(rows, columns=COLUMNS).astype(kinds)
