"""Nested dataclasses as JSON and named arrays, and back. The type annotations say what is built."""

import math
from dataclasses import fields, is_dataclass
from types import UnionType
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

import numpy as np

Record = TypeVar("Record")


def flatten(record: Any) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """The record as JSON in which each array is replaced by its name, and the arrays by name."""
    arrays: dict[str, np.ndarray] = {}

    def plain(value: Any, name: str) -> Any:
        if isinstance(value, np.ndarray):
            arrays[name] = value
            return name
        if is_dataclass(value):
            return {
                f.name: plain(getattr(value, f.name), f"{name}.{f.name}".lstrip(".")) for f in fields(value)
            }
        if isinstance(value, tuple):
            return [plain(item, f"{name}.{number}") for number, item in enumerate(value)]
        return value.item() if isinstance(value, np.generic) else value

    return plain(record, ""), arrays


def rebuild(kind: type[Record], plain: Any, arrays: dict[str, np.ndarray]) -> Record:
    """The inverse of `flatten`. Raises KeyError, TypeError or ValueError if `plain` is no `kind`."""

    def build(kind: Any, value: Any) -> Any:
        if get_origin(kind) is UnionType:
            return None if value is None else build(get_args(kind)[0], value)
        if get_origin(kind) is tuple:
            return tuple(build(get_args(kind)[0], item) for item in build(list, value))
        if kind is np.ndarray:
            if not (arrays[value].dtype.kind in "biuf" and np.isfinite(arrays[value]).all()):
                raise ValueError(f"{value} holds what is not a finite number")
            return arrays[value]
        if isinstance(kind, type) and is_dataclass(kind):
            hints = get_type_hints(kind)
            return kind(**{f.name: build(hints[f.name], value[f.name]) for f in fields(kind)})
        if not isinstance(value, (int, float) if kind is float else kind):
            raise TypeError(f"{value!r} is no {kind.__name__}")
        if kind is float and not math.isfinite(value):
            raise ValueError(f"{value} is not a finite number")
        return value

    return build(kind, plain)
