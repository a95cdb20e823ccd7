"""Nested dataclasses as JSON and named arrays, and back.

A `Layout` says under which names the fields are stored. The type annotations say what is built from them.
"""

import math
from dataclasses import dataclass, fields, is_dataclass
from types import UnionType
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

import numpy as np

Record = TypeVar("Record")


@dataclass(frozen=True)
class Stored:
    """How one field of a dataclass is stored.

    Attributes
    ----------
    holds : Layout or None
        The layout of its value, if that is a dataclass or a tuple of them.
    attribute : str or None
        The field's name in the dataclass, if that is not its name in the file.
    since, before
        The first format that has the field, and the value that it takes when an older file is read.
    """

    holds: "Layout | None" = None
    attribute: str | None = None
    since: int = 1
    before: Any = None


Layout = dict[str, Stored]


def layout(names: str = "", /, **others: Stored | Layout) -> Layout:
    """The layout of the plain fields `names`, separated by spaces, and of the `others`."""
    special = {name: how if isinstance(how, Stored) else Stored(how) for name, how in others.items()}
    return dict.fromkeys(names.split(), Stored()) | special


def flatten(
    record: Any, stored: Layout, *, as_first_stored: bool = False
) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """The record as JSON in which each array is replaced by its name, and the arrays by name.

    `as_first_stored` leaves out the fields of later formats that hold the value which older files get.
    """
    arrays: dict[str, np.ndarray] = {}

    def plain(value: Any, path: str, own: Layout | None) -> Any:
        if isinstance(value, np.ndarray):
            arrays[path] = value
            return path
        if isinstance(value, tuple):
            return [plain(item, f"{path}.{number}", own) for number, item in enumerate(value)]
        if not is_dataclass(value):
            return value.item() if isinstance(value, np.generic) else value
        attributes = {how.attribute or name for name, how in (own or {}).items()}
        if own is None or (odd := attributes ^ {item.name for item in fields(value)}):
            raise TypeError(f"The stored layout and {type(value).__name__} disagree on {own and sorted(odd)}")
        return {
            name: plain(part, f"{path}.{name}".lstrip("."), how.holds)
            for name, how in own.items()
            for part in [getattr(value, how.attribute or name)]
            if not (as_first_stored and how.since > 1 and np.array_equal(part, how.before))
        }

    return plain(record, "", stored), arrays


def rebuild(
    kind: type[Record], stored: Layout, version: int, plain: Any, arrays: dict[str, np.ndarray]
) -> Record:
    """The inverse of `flatten`, for a file of format `version`.

    Raises KeyError, TypeError or ValueError if `plain` is no `kind`.
    """

    def build(kind: Any, value: Any, own: Layout | None) -> Any:
        if get_origin(kind) is UnionType:
            return None if value is None else build(get_args(kind)[0], value, own)
        if get_origin(kind) is tuple:
            return tuple(build(get_args(kind)[0], item, own) for item in build(list, value, None))
        if kind is np.ndarray:
            if not (arrays[value].dtype.kind in "biuf" and np.isfinite(arrays[value]).all()):
                raise ValueError(f"{value} holds what is not a finite number")
            return arrays[value]
        if own is not None:
            hints = get_type_hints(kind)
            parts = {
                attribute: how.before
                if version < how.since
                else build(hints[attribute], value[name], how.holds)
                for name, how in own.items()
                for attribute in [how.attribute or name]
            }
            return kind(**parts)
        if not isinstance(value, (int, float) if kind is float else kind):
            raise TypeError(f"{value!r} is no {kind.__name__}")
        if kind is float and not math.isfinite(value):
            raise ValueError(f"{value} is not a finite number")
        return value

    return build(kind, plain, stored)
