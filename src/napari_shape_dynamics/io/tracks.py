"""Tracks and their lineage out, in the formats of the cell-tracking field."""

from collections import Counter
from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import InputError
from ..product import PRODUCT
from ..results.families import founders, mothers_in, with_families
from ..storage.atomic import PathLike, atomic
from .labels import TIFF_COMPRESSION
from .provenance import provenance
from .sheets import write_csv

if TYPE_CHECKING:
    from ..results.result import Result

MAX_CTC_ID = 65_535
CTC_TRACKS = "res_track.txt"


def write_ctc(result: "Result", path: PathLike, *, overwrite: bool = False) -> None:
    """A Cell Tracking Challenge result folder: 16-bit `maskT.tif` and `res_track.txt`.

    The format has no gaps, so an object that comes back gets a new id whose parent is its earlier one.
    The parent of a daughter is the last id that her mother had.
    """
    import tifffile

    length, mothers = len(result.movie), mothers_in(result.lineage)
    spare = (n for n in range(1, MAX_CTC_ID + 1) if n not in result.outlines)
    current: dict[int, int] = {}
    tracks: dict[int, list[int]] = {}  # first frame, last frame, parent
    with atomic(path, overwrite=overwrite, marker=CTC_TRACKS) as draft:
        draft.mkdir()
        for t in range(length):
            drawn, frame = result.draw(t), np.zeros(result.movie.shape, np.uint16)
            for label, outline in sorted(result.at(t).items()):
                own = drawn[outline.patch.box] == label
                if not own.any():
                    continue
                earlier = current.get(label, 0)
                if not earlier or tracks[earlier][1] < t - 1:
                    current[label] = label if not earlier and label <= MAX_CTC_ID else next(spare, 0)
                    if not current[label]:
                        raise InputError(
                            f"The Cell Tracking Challenge format holds {MAX_CTC_ID:,} tracks and this result "
                            "has more. Write GEFF instead."
                        )
                    tracks[current[label]] = [t, t, earlier or current.get(mothers.get(label, 0), 0)]
                tracks[current[label]][1] = t
                frame[outline.patch.box][own] = current[label]
            name = f"mask{t:0{max(3, len(str(length - 1)))}}.tif"
            tifffile.imwrite(draft / name, frame, photometric="minisblack", **TIFF_COMPRESSION)
        lines = [f"{n} {first} {last} {parent}\n" for n, (first, last, parent) in sorted(tracks.items())]
        (draft / CTC_TRACKS).write_text("".join(lines), encoding="ascii")


def write_geff(result: "Result", path: PathLike, *, overwrite: bool = False) -> None:
    """A GEFF graph: a node for each outline with its row of the table and its place in the lineage.

    An edge leads to the object's next outline, or from a mother's last to each daughter's first.
    """
    from geff import GeffMetadata
    from geff.core_io import write_arrays

    movie, letters = result.movie, result.movie.space_axes.lower()
    table = result.table.dropna(subset="centroid_x").drop(columns=["unit", "time_unit"])
    table = table.rename(columns={"time": "t", **{f"centroid_{axis}": axis for axis in letters}})
    lineage = with_families(result.lineage)
    mothers = mothers_in(lineage)
    # A tracklet of GEFF runs until the graph forks, so an only daughter continues her mother's.
    children = Counter(mothers.values())
    tracklets = founders({label: mother for label, mother in mothers.items() if children[mother] == 1})
    lineage["tracklet"] = np.array([tracklets.get(label, label) for label in lineage["label"]], np.int64)
    table = table.merge(lineage[["label", "parent", "generation", "family", "tracklet"]], on="label")
    properties: Any = {}
    for name, column in table.items():
        values = column.to_numpy()
        missing = column.isna().to_numpy()
        properties[name] = {
            "values": values.astype(str) if values.dtype == object else values,
            "missing": missing if missing.any() else None,
        }
    nodes = np.arange(len(table), dtype=np.uint64)
    labels = table["label"].to_numpy()
    steps = np.column_stack([nodes[:-1], nodes[1:]])[np.diff(labels) == 0]
    births = np.searchsorted(labels, list(mothers.values()), "right") - 1, np.searchsorted(labels, [*mothers])
    edges = np.concatenate([steps, np.column_stack(births).astype(np.uint64)])
    axes = [{"name": "t", "type": "time", "unit": movie.time_unit or "frame"}]
    axes += [{"name": axis, "type": "space", "unit": movie.unit or "pixel"} for axis in letters]
    about = GeffMetadata.model_validate(
        {
            "directed": True,
            "axes": axes,
            "node_props_metadata": {},
            "edge_props_metadata": {},
            "track_node_props": {"tracklet": "tracklet", "lineage": "family"},
            "extra": {PRODUCT: provenance(result)},
        }
    )
    with atomic(path, overwrite=overwrite, marker="nodes") as draft:
        write_arrays(draft, nodes, properties, edges, {}, about)


def write_lineage(result: "Result", path: PathLike, *, overwrite: bool = False) -> None:
    """`result.lineage` as CSV, with each track's family, and the times of its first and last frame."""
    from ..results.tables import units

    lineage, times = with_families(result.lineage), result.movie.frame_times
    table = lineage.assign(
        first_time=times[lineage["first"]],
        last_time=times[lineage["last"]],
        time_unit=units(result.movie, len(lineage))["time_unit"],
    )
    write_csv(table, path, overwrite=overwrite)


def write_tree(result: "Result", path: PathLike, *, overwrite: bool = False) -> None:
    """The lineage tree, as PNG, SVG or PDF by the suffix."""
    from ..plots import lineage_figure, save_figure

    with atomic(path, overwrite=overwrite) as draft:
        save_figure(lineage_figure(result), draft)
