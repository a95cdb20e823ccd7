"""Checks on an output before any work is done, and keeping the work if something fails after all."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import InputError
from ..storage.atomic import PathLike, check_writable, refuse_existing
from .readers import series_files
from .results import save_result

if TYPE_CHECKING:
    from ..results.result import Result


def check_output(
    path: PathLike, inputs: Iterable[PathLike | None] = (), *, overwrite: bool = False, folder: bool = False
) -> None:
    """Refuse an output that is an input, that exists, or that cannot be written."""
    refuse_inputs(path, inputs)
    if not overwrite:
        refuse_existing(path)
    check_writable(path, folder=folder)


def refuse_inputs(path: PathLike, inputs: Iterable[PathLike | None]) -> None:
    """Raise if replacing `path` would destroy one of `inputs`, or a file that one is read from."""
    if not os.path.exists(path):
        return
    own = os.stat(path)  # the same under every spelling and link
    holders = [os.stat(parent) for parent in Path(path).resolve().parents]
    for given in filter(None, inputs):
        parts = {Path(given)}
        with suppress(InputError):  # a model or a table has no series
            parts = {file for _, files in series_files(given, labels=True) for file in files}
            parts |= {file for _, files in series_files(given) for file in files}
        places = {place for part in parts if part.exists() for place in (part, *part.resolve().parents)}
        inside = any(
            os.path.samestat(part.stat(), holder) for part in parts if part.is_dir() for holder in holders
        )
        if inside or any(os.path.samestat(place.stat(), own) for place in places):
            raise InputError(
                f"The output {str(path)!r} would replace the input {str(given)!r}. Choose another name."
            )


def inputs_of(result: "Result") -> list[str | None]:
    """The files that a result was made from."""
    movies = result.movie, result.evidence, result.candidates
    return [*(movie.path for movie in movies if movie is not None), *result.inputs]


@contextmanager
def rescuing(result: "Result", folder: PathLike) -> Iterator[None]:
    """If the block fails or is interrupted, save what is done. The error's `rescued` says where.

    That is in `folder`, under a name that is free, or failing that among the system's temporary files.
    """
    try:
        yield
    except BaseException as error:
        if any(o.status != "painted" for track in result.outlines.values() for o in track.values()):
            for place in Path(folder), Path(tempfile.gettempdir()):
                names = (f"result-{n}.npz" if n else "result.npz" for n in count())
                path = next(place / name for name in names if not os.path.lexists(place / name))
                with suppress(InputError):
                    save_result(result, path)
                    vars(error)["rescued"] = path
                    break
        raise
