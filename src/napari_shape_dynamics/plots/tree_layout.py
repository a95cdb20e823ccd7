"""Where each track of a lineage tree goes: its row, and the column that the row is in."""

import math
from typing import TYPE_CHECKING

import numpy as np

from ..results.families import mothers_in

if TYPE_CHECKING:
    import pandas as pd


def arranged(lineage: "pd.DataFrame") -> "pd.DataFrame":
    """`lineage` indexed by label, with where each track is drawn.

    A track without daughters has a `row` of its own, and a mother's is midway between her daughters'. Its
    line leaves `mother_row` in the frame `fork` and runs `until` a frame. `tree` counts the families.
    """
    tracks, mothers = lineage.set_index("label").sort_values(["first", "label"]), mothers_in(lineage)
    daughters: dict[int, list[int]] = {}
    for label, mother in mothers.items():
        daughters.setdefault(mother, []).append(label)
    rows: dict[int, float] = {}
    trees: dict[int, int] = {}
    for tree, founder in enumerate(tracks.index[tracks["parent"] == 0].tolist()):
        waiting = [founder]
        while waiting:
            label = waiting.pop()
            trees[label] = tree
            waiting += daughters.get(label, [])[::-1]
            if label not in daughters:
                rows[label] = len(rows)
    for label in reversed(trees):
        if label in daughters:
            rows[label] = (rows[daughters[label][0]] + rows[daughters[label][-1]]) / 2
    first, last, labels = tracks["first"].to_dict(), tracks["last"].to_dict(), tracks.index.tolist()
    until = {label: first[daughters[label][0]] if label in daughters else last[label] for label in labels}
    return tracks.assign(
        row=np.array([rows[label] for label in labels], float),
        mother_row=np.array([rows[mothers.get(label, label)] for label in labels], float),
        fork=np.array([until[mothers[label]] if label in mothers else first[label] for label in labels], int),
        until=np.array(list(until.values()), int),
        tree=np.array([trees[label] for label in labels], int),
    )


def in_columns(tracks: "pd.DataFrame", most: int, across: int) -> list[range]:
    """The rows of each column, at most `most`. A family is cut only if it is larger than a column.

    Where they fit on one page of `across` columns, the columns are about equally long.
    """
    ends = (tracks.groupby("tree")["row"].max() + 1).astype(int).tolist()

    def filled(length: int) -> list[range]:
        columns, start, stop = [], 0, 0
        for end in ends:
            if end - start > length and end - stop <= most and stop > start:
                columns.append(range(start, stop))
                start = stop
            while end - start > most:
                columns.append(range(start, start + length))
                start += length
            stop = end
        return [*columns, range(start, stop)] if ends else []

    fullest = filled(most)
    if 1 < len(fullest) <= across:
        lengths = range(math.ceil(ends[-1] / len(fullest)), most + 1)
        return next(columns for columns in map(filled, lengths) if len(columns) <= len(fullest))
    return fullest
