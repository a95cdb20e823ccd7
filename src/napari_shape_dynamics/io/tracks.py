"""Tracks out, in the formats of the cell-tracking field."""

from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import InputError
from ..product import PRODUCT
from ..storage.atomic import PathLike, atomic
from .labels import TIFF_COMPRESSION
from .provenance import provenance

if TYPE_CHECKING:
    from ..results.result import Result

MAX_CTC_ID = 65_535
CTC_TRACKS = "res_track.txt"


def write_ctc(result: "Result", path: PathLike, *, overwrite: bool = False) -> None:
    """A Cell Tracking Challenge result folder: 16-bit `maskT.tif` and `res_track.txt`.

    The format has no gaps, so an object that comes back gets a new id whose parent is its earlier one.
    """
    import tifffile

    length = len(result.movie)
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
                    tracks[current[label]] = [t, t, earlier]
                tracks[current[label]][1] = t
                frame[outline.patch.box][own] = current[label]
            name = f"mask{t:0{max(3, len(str(length - 1)))}}.tif"
            tifffile.imwrite(draft / name, frame, photometric="minisblack", **TIFF_COMPRESSION)
        lines = [f"{n} {first} {last} {parent}\n" for n, (first, last, parent) in sorted(tracks.items())]
        (draft / CTC_TRACKS).write_text("".join(lines), encoding="ascii")


def write_geff(result: "Result", path: PathLike, *, overwrite: bool = False) -> None:
    """A GEFF graph: a node for each outline with its row of the table, and an edge to that object's next."""
    from geff import GeffMetadata
    from geff.core_io import write_arrays

    movie, letters = result.movie, result.movie.space_axes.lower()
    table = result.table.dropna(subset="centroid_x").drop(columns=["unit", "time_unit"])
    table = table.rename(columns={"time": "t", **{f"centroid_{axis}": axis for axis in letters}})
    properties: Any = {}
    for name, column in table.items():
        values = column.to_numpy()
        missing = column.isna().to_numpy()
        properties[name] = {
            "values": values.astype(str) if values.dtype == object else values,
            "missing": missing if missing.any() else None,
        }
    nodes = np.arange(len(table), dtype=np.uint64)
    edges = np.column_stack([nodes[:-1], nodes[1:]])[np.diff(table["label"]) == 0]
    axes = [{"name": "t", "type": "time", "unit": movie.time_unit or "frame"}]
    axes += [{"name": axis, "type": "space", "unit": movie.unit or "pixel"} for axis in letters]
    about = GeffMetadata.model_validate(
        {
            "directed": True,
            "axes": axes,
            "node_props_metadata": {},
            "edge_props_metadata": {},
            "track_node_props": {"tracklet": "label", "lineage": "label"},
            "extra": {PRODUCT: provenance(result)},
        }
    )
    with atomic(path, overwrite=overwrite, marker="nodes") as draft:
        write_arrays(draft, nodes, properties, edges, {}, about)
