"""Units of length and time, under the names that OME-Zarr and napari share."""

from ..errors import InputError

MICROMETRES = {"angstrom": 1e-4, "nanometer": 1e-3, "micrometer": 1.0, "millimeter": 1e3, "centimeter": 1e4}
MICROMETRES |= {"meter": 1e6, "inch": 25_400.0}
SECONDS = {"microsecond": 1e-6, "millisecond": 1e-3, "second": 1.0, "minute": 60.0, "hour": 3600.0}
SECONDS |= {"day": 86_400.0}
# As OME-TIFF spells them.
SYMBOLS = {"angstrom": "Å", "nanometer": "nm", "micrometer": "µm", "millimeter": "mm", "centimeter": "cm"}
SYMBOLS |= {"meter": "m", "inch": "in", "microsecond": "µs", "millisecond": "ms", "second": "s"}
SYMBOLS |= {"minute": "min", "hour": "h", "day": "d"}

_SPELLINGS = {symbol.casefold(): name for name, symbol in SYMBOLS.items()}
_SPELLINGS |= {"um": "micrometer", "micron": "micrometer", "\\u00b5m": "micrometer", "hr": "hour"}
_SPELLINGS |= {"sec": "second", "msec": "millisecond", "usec": "microsecond", "us": "microsecond"}
_SPELLINGS |= {name: name for name in SYMBOLS}


def unit_name(unit: object) -> str | None:
    """The name of a unit given as text or as a pint unit; None for pixels and for anything unknown."""
    text = str(unit).strip().casefold().replace("metre", "meter")
    return _SPELLINGS.get(text) or _SPELLINGS.get(text.removesuffix("s"))


def checked_unit(unit: object, known: dict[str, float], argument: str) -> str:
    """The name of a unit that a user typed, which has to be one of `known`."""
    if (name := unit_name(unit)) not in known:
        raise InputError(f"{argument} is {unit!r}. Give one of: {', '.join(SYMBOLS[own] for own in known)}.")
    return str(name)
