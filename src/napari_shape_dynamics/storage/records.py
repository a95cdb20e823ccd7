"""Nested dataclasses as JSON and named arrays, and back.

A `Layout` says under which names the fields are stored. The type annotations say what is built from them.
"""

import math
from collections.abc import Iterable
from copy import copy
from dataclasses import dataclass, fields, is_dataclass
from types import UnionType
from typing import Any, Literal, TypeVar, get_args, get_origin, get_type_hints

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
    apart : bool
        Whether the caller stores the field in a way of its own, or not at all.
    """

    holds: "Layout | None" = None
    attribute: str | None = None
    since: int = 1
    before: Any = None
    apart: bool = False


Layout = dict[str, Stored]
APART = Stored(apart=True)


def layout(names: str = "", /, **others: Stored | Layout) -> Layout:
    """The layout of the plain fields `names`, separated by spaces, and of the `others`."""
    special = {name: how if isinstance(how, Stored) else Stored(how) for name, how in others.items()}
    return dict.fromkeys(names.split(), Stored()) | special


def check_layout(kind: str, attributes: Iterable[str], stored: Layout | None) -> None:
    """Raise unless `stored` lists just these fields of the dataclass called `kind`."""
    if odd := {how.attribute or name for name, how in (stored or {}).items()} ^ set(attributes):
        raise TypeError(f"The stored layout and {kind} disagree on {sorted(odd)}")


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
        if isinstance(value, dict | set):
            value = sorted(value.items() if isinstance(value, dict) else value)
        if isinstance(value, tuple | list):
            return [plain(item, f"{path}.{number}", own) for number, item in enumerate(value)]
        if not is_dataclass(value):
            return value.item() if isinstance(value, np.generic) else value
        check_layout(type(value).__name__, (item.name for item in fields(value)), own)
        return {
            name: plain(part, f"{path}.{name}".lstrip("."), how.holds)
            for name, how in (own or {}).items()
            if not how.apart
            for part in [getattr(value, how.attribute or name)]
            if not (as_first_stored and how.since > 1 and np.array_equal(part, how.before))
        }

    return plain(record, "", stored), arrays


def rebuild(
    kind: type[Record],
    stored: Layout,
    version: int,
    plain: Any,
    arrays: dict[str, np.ndarray],
    apart: dict[str, Any] | None = None,
) -> Record:
    """The inverse of `flatten`, for a file of format `version`. `apart` are the fields that it left out.

    Raises KeyError, TypeError or ValueError if `plain` is no `kind`.
    """

    def build(kind: Any, value: Any, own: Layout | None) -> Any:
        if get_origin(kind) is UnionType:
            return None if value is None else build(get_args(kind)[0], value, own)
        if get_origin(kind) in (tuple, list, set):
            return get_origin(kind)(build(get_args(kind)[0], item, own) for item in build(list, value, None))
        if get_origin(kind) is dict:
            keys, values = get_args(kind)
            return {
                build(keys, key, None): build(values, item, own) for key, item in build(list, value, None)
            }
        if get_origin(kind) is Literal:
            return get_args(kind)[get_args(kind).index(value)]
        if kind is np.ndarray:
            if not (arrays[value].dtype.kind in "biuf" and np.isfinite(arrays[value]).all()):
                raise ValueError(f"{value} holds what is not a finite number")
            return arrays[value]
        if own is not None:
            hints = get_type_hints(kind)
            parts = {
                attribute: copy(how.before)
                if version < how.since
                else build(hints[attribute], value[name], how.holds)
                for name, how in own.items()
                if not how.apart
                for attribute in [how.attribute or name]
            }
            return kind(**parts, **(apart or {} if own is stored else {}))
        if not isinstance(value, (int, float) if kind is float else kind):
            raise TypeError(f"{value!r} is no {kind.__name__}")
        if kind is float and not math.isfinite(value):
            raise ValueError(f"{value} is not a finite number")
        return value

    return build(kind, plain, stored)
