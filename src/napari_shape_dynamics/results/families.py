"""The family trees in a lineage table, as other programs and the plot need them."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd


def mothers_in(lineage: "pd.DataFrame") -> dict[int, int]:
    """The mother of each label that has one. A mother comes before her daughters."""
    born = lineage[lineage["parent"] > 0].sort_values(["first", "label"])
    return dict(zip(born["label"].tolist(), born["parent"].tolist(), strict=True))


def founders(mothers: Mapping[int, int]) -> dict[int, int]:
    """The earliest ancestor of each label in `mothers`, which is ordered as `mothers_in` gives it."""
    earliest: dict[int, int] = {}
    for label, mother in mothers.items():
        earliest[label] = earliest.get(mother, mother)
    return earliest


def with_families(lineage: "pd.DataFrame") -> "pd.DataFrame":
    """`lineage` with a column `family`: the label of the track that each one descends from, or its own."""
    earliest = founders(mothers_in(lineage))
    return lineage.assign(family=[earliest.get(label, label) for label in lineage["label"].tolist()]).astype(
        {"family": "int64"}
    )


def tracks_graph(lineage: "pd.DataFrame") -> dict[int, list[int]]:
    """The `graph` of napari's Tracks layer: for each daughter, a list that holds her mother."""
    return {label: [mother] for label, mother in mothers_in(lineage).items()}
