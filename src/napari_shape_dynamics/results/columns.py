"""The columns of a result's table that can be plotted, and their units. This needs no pandas."""

from typing import TYPE_CHECKING

from ..errors import InputError

if TYPE_CHECKING:
    from ..data.movie import Movie
    from ..model import Model

# Stands for the weights of all modes where a column is asked for.
WEIGHTS = "weights"
# Under this confidence even an outline that was seen is doubtful.
DOUBTFUL = 0.5
# By the number of axes: the names of an outline's size, its boundary, and how round it is.
SHAPE_NAMES = {2: ("area", "perimeter", "circularity"), 3: ("volume", "surface", "sphericity")}
EXTENTS = ("length", "width", "major_axis", "minor_axis")
UNITS = {
    **dict.fromkeys(["perimeter", *EXTENTS, "centroid_z", "centroid_y", "centroid_x"], "{length}"),
    **dict.fromkeys(["area", "surface"], "{length}²"),
    "volume": "{length}³",
    "speed": "{length}/{time}",
    "angle": "°",
}


def plottable(model: "Model", movie: "Movie") -> list[str]:
    """What can be plotted along time, starting with what a plot opens on."""
    reader, several = model.reader, len(model.mode_names) > 1
    flat = reader is not None and not (reader.gains.any() or any(own.named.any() for own in reader.examples))
    return [
        *[WEIGHTS] * (several and not flat),
        *SHAPE_NAMES[movie.ndim],
        *EXTENTS,
        *(f"intensity_{number}" for number in range(1, channel_count(movie) + 1)),
        "speed",
        *(f"centroid_{axis}" for axis in movie.space_axes.lower()),
        *("confidence", "reliance", "angle", "scale"),
        *(f"shape_{number}" for number in range(1, len(model.space.variances) + 1)),
    ]


def channel_count(movie: "Movie") -> int:
    """`movie.channels`, also if its file has gone, so that a fourth channel cannot be told from alpha."""
    try:
        return movie.channels
    except InputError:
        return 3
