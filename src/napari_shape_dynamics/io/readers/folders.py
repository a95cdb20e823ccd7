"""Folders and zip files: of numbered pictures, of DICOM files, or of ImageJ's ROIs."""

import itertools
import re
import zipfile
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ...data.source import Source
from ...errors import InputError
from ...runtime.threads import checkpoint
from .. import names
from ..lazy import LazyArray
from . import challenge, tiff
from .numbering import Stack, stacks
from .pictures import opened
from .series import Request, Series


def contents(request: Request) -> list[Series]:
    if request.path.is_dir():
        return _contents(request.path, request)
    return _contents(zipfile.Path(request.stack.enter_context(zipfile.ZipFile(request.path))), request)


def _contents(folder: Any, request: Request) -> list[Series]:
    entries, on_disk = names.visible(folder), isinstance(folder, Path)
    inner = [entry for entry in entries if entry.is_dir()]
    if request.labels and (found := challenge.contents(folder, request, _contents)):
        return found
    if pictures := [entry for entry in entries if _is_frame(entry.name)]:
        if on_disk and names.has_suffix(pictures[0], names.TIFFS) and tiff.is_one_of_a_set(pictures[0]):
            return tiff.contents(request._replace(path=pictures[0]))
        return [
            Series(
                stack.name,
                partial(_source, stack, pictures, request),
                tuple(pictures[index] for index in stack.places.values()) if on_disk else (),
            )
            for stack in stacks([names.stem(picture.name) for picture in pictures])
        ]
    if outlines := [entry for entry in entries if names.has_suffix(entry.name, ".roi")]:
        from . import rois

        return rois.contents(request, outlines)
    if on_disk and (files := names.dicom_files(folder)):
        from . import dicom

        return dicom.contents(request, files)
    if len(inner) == 1:  # as a zip file unpacks
        return _contents(inner[0], request)
    raise InputError(
        f"{request.name!r} has no numbered pictures, such as t001.tif. Give a movie or its frames' folder."
    )


def _is_frame(name: str) -> bool:
    numbered = re.search(r"\d", names.stem(name)) and "_thumb" not in name.lower()
    return bool(numbered) and names.has_suffix(name, names.PICTURES + names.TIFFS)


def _source(stack: Stack, pictures: list[Any], request: Request) -> Source:
    """The frames in the order of their numbers, with their channels and planes."""
    name, along = request.name, [sorted(set(values)) for values in zip(*stack.places, strict=True)]
    if missing := next((at for at in itertools.product(*along) if at not in stack.places), None):
        raise InputError(
            f"{name!r} lacks a channel or a plane of frame {missing[0]:g} in the series of {stack.name!r}. "
            "Restore the file, or remove the others of that frame."
        )
    numbers = np.reshape([stack.places[at] for at in itertools.product(*along)], [*map(len, along)])
    first, dtype = _first_of_alike([pictures[index] for index in numbers.flat], request)
    axes = "T" + "C" * (len(along[1]) > 1) + "Z" * (len(along[2]) > 1)
    if "T" in first.known:
        raise InputError(f"{name!r} holds movies, such as {stack.name!r}, and not frames. Give one of them.")

    def read(index: int) -> np.ndarray:
        with opened(pictures[index], str(Path(name, pictures[index].name)), request.labels) as source:
            return np.asarray(source.data)

    numbers = numbers.reshape([n for axis, n in zip("TCZ", numbers.shape, strict=True) if axis in axes])
    times, guess = np.array(along[0]), first.guess and axes + first.guess.replace("T", "Z")
    source = Source(
        LazyArray.of_blocks(name, numbers, first.shape, dtype, read),
        name,
        axes + first.known,
        first.calibration,
        guess,
    )
    if axes == "TZ" and len(times) == 1:  # planes alone may be what a writer calls the frames of any stack
        data = LazyArray.of_blocks(name, numbers[0], first.shape, dtype, read)
        return replace(source, data=data, known="?" + first.known, guess="Z" + first.known)
    if stack.in_seconds:
        return replace(source, times=times, calibration=first.calibration | {"T": (0, "second")})
    return replace(source, numbers=times.astype(np.int64) if (times % 1 == 0).all() else None)


def _first_of_alike(pictures: list[Any], request: Request) -> tuple[Source, np.dtype]:
    """The header of the first picture, and a type that holds them all. Their shapes have to agree."""
    types: set[np.dtype] = set()
    for picture in pictures:
        checkpoint()
        name = str(Path(request.name, picture.name))
        with opened(picture, name, request.labels) as source:
            if not types:
                first = source
            if source.shape != first.shape:
                raise InputError(
                    f"{name!r} has shape {source.shape} and {pictures[0].name!r} has {first.shape}. "
                    "Pad or crop the frames to one size."
                )
            types.add(source.data.dtype)
    return first, np.result_type(*types)
