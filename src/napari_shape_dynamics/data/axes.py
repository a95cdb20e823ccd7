"""Which axis of an array is which: T time, Z depth, Y rows, X columns, C channels, _ unused (length 1)."""

from collections.abc import Sequence

from ..errors import InputError

Shape = tuple[int, ...]

# The layouts that are tried when nothing names the axes, the commoner first.
LAYOUTS = {
    2: ("YX",),
    3: ("TYX", "YXC", "ZYX", "CYX"),
    4: ("TZYX", "TYXC", "TCYX", "CTYX", "ZYXC", "CZYX"),
    5: ("TCZYX", "TZYXC", "TZCYX", "CTZYX"),
}
NAMES = {
    "T": ("t", "time", "frame", "frames"),
    "Z": ("z", "depth", "plane", "slice"),
    "Y": ("y", "row", "rows"),
    "X": ("x", "col", "column", "columns"),
    "C": ("c", "ch", "channel", "channels"),
}
LETTERS = {name: letter for letter, names in NAMES.items() for name in names}
# An axis up to this long is more likely to hold channels than to be the side of a picture.
FEW = 8


def checked(axes: str, shape: Shape, name: str) -> str:
    """`axes` in capitals, if they can describe `shape`."""
    axes = "".join(axes).upper()
    used = axes.replace("_", "")
    if (
        len(axes) != len(shape)
        or len(set(used)) < len(used)
        or not set("YX") <= set(used) <= set(NAMES)
        or any(n != 1 for a, n in zip(axes, shape, strict=True) if a == "_")
    ):
        raise InputError(
            f"Axes {axes!r} do not fit {name!r}, which has shape {shape}. Give one letter for each axis: "
            "Y and X, and any of T, Z and C, such as 'TYX' or 'TZYXC'."
        )
    return axes


def pattern(names: Sequence[object]) -> str:
    """The letters of named axes, with ? where a name says nothing."""
    return "".join(LETTERS.get(str(name).lower(), "?") for name in names)


def sizes(axes: str, shape: Shape) -> dict[str, int]:
    """The length of each of T, C, Z, Y and X; 1 for one that is missing."""
    return {letter: shape[axes.index(letter)] if letter in axes else 1 for letter in "TCZYX"}


def spatial(axes: str, shape: Shape) -> Shape:
    """([Z,] Y, X). A single plane is 2D."""
    size = sizes(axes, shape)
    return tuple(size[letter] for letter in ("ZYX" if size["Z"] > 1 else "YX"))


def squeezed(shape: Sequence[int]) -> Shape:
    return tuple(n for n in shape if n != 1)


def without(axes: str, shape: Shape, letters: str) -> Shape:
    """`shape` less the axes in `letters`."""
    return tuple(n for a, n in zip(axes, shape, strict=True) if a not in letters)


def extent(axes: str, shape: Shape) -> Shape:
    """(T, [Z,] Y, X)."""
    return (sizes(axes, shape)["T"], *spatial(axes, shape))


def fits(labels: Shape, axes: str, shape: Shape, less: str) -> bool:
    """Whether labels of this shape cover an array, less some of its axes."""
    return squeezed(labels) == squeezed(without(axes, shape, less))


def matching(readings: list[str], shape: Shape, wanted: Shape) -> list[str]:
    """Those of `readings` that give the extent `wanted`, or failing that at least its frames' shape."""
    whole = [axes for axes in readings if extent(axes, shape) == wanted]
    return whole or [axes for axes in readings if spatial(axes, shape) == wanted[1:]]


def possible(shape: Shape, known: str = "") -> list[str]:
    """Every reading of `shape` that agrees with the letters in the pattern `known`, likeliest first."""
    known = known or "?" * len(shape)
    if "?" not in known:
        return [known]
    found = list(LAYOUTS.get(len(shape), ()))
    for i, n in enumerate(shape):
        if n == 1 and len(shape) > 2:
            found += [axes[:i] + "_" + axes[i:] for axes in possible(shape[:i] + shape[i + 1 :])]
    agreed = [axes for axes in found if all(k in ("?", a) for k, a in zip(known, axes, strict=True))]
    return sorted(dict.fromkeys(agreed), key=lambda axes: oddness(axes, shape))


def oddness(axes: str, shape: Shape) -> int:
    """How unlikely a reading is: tiny pictures, many channels and no time axis all count against it."""
    size = sizes(axes, shape)
    return (
        8 * (min(size["Y"], size["X"]) <= FEW)
        + 8 * (min(size["Y"], size["X"]) == 1)
        + 4 * (size["C"] > FEW)
        + 2 * (size["T"] == 1)
        + (axes.startswith("CT") and size["C"] > 1)
    )


def choose(readings: list[str], shape: Shape, name: str, ndim: int | None = None) -> str:
    """The first of `readings` with `ndim` dimensions. Refuses to guess between planes and channels."""
    if not readings:
        raise InputError(
            f"Cannot tell the axes of {name!r}, which has shape {shape}. Give a movie with axes such as "
            "'TYX' or 'TZYXC', and name them with axes=."
        )
    sound = [axes for axes in readings if min(spatial(axes, shape)[-2:]) > FEW] or readings
    readings = [axes for axes in sound if len(spatial(axes, shape)) == ndim] or readings
    best = readings[0]
    for rival in readings[1:]:
        differs = spatial(rival, shape) != spatial(best, shape)
        if differs and oddness(rival, shape) == oddness(best, shape) and "C" in rival and "Z" in best:
            raise ambiguity(name, shape, best, rival)
    return best


def ambiguity(name: str, shape: Shape, best: str, rival: str) -> InputError:
    return InputError(
        f"{name!r} has shape {shape}, which could be {best} or {rival} (Z: planes, C: channels). "
        f"Say which, for instance axes={best!r}."
    )


def borrowed(shape: Shape, axes: str, like: Shape) -> str | None:
    """Axes for `shape` if, axes of length 1 aside, it is the shape `like` that has `axes`."""
    if shape == like:
        return axes
    if squeezed(shape) != squeezed(like):
        return None
    letters = iter(a for a, n in zip(axes, like, strict=True) if n != 1)
    return "".join("_" if n == 1 else next(letters) for n in shape)
