"""The container of model and result files: an .npz of plain arrays with a JSON header, and no pickle."""

import json
import math
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np

from ..data.limits import MAX_MODEL_BYTES
from ..errors import InputError
from ..product import PRODUCT
from .atomic import PathLike, atomic

HEADER = "header"
MAX_HEADER_BYTES = 2**26  # parsed JSON takes many times the memory of its text


class Joined(NamedTuple):
    """A flat array of `size` bytes that is written a part at a time, and so is never in memory."""

    size: int
    parts: Iterable[np.ndarray]


def write_archive(
    path: PathLike,
    kind: str,
    version: int,
    meta: dict[str, Any],
    arrays: Mapping[str, np.ndarray | Joined],
    *,
    overwrite: bool = False,
    limit: int = MAX_MODEL_BYTES,
) -> None:
    """Write `arrays` and the JSON-compatible `meta` atomically. The same content gives the same bytes."""
    replaced = Path(path)
    if (
        replaced.suffix != ".npz"
        and replaced.is_file()
        and replaced.stat().st_size
        and not archive_kind(path)
    ):
        raise InputError(f"{str(path)!r} is not a {kind}, so it is not replaced. Choose another name.")
    header = {"product": PRODUCT, "kind": kind, "version": version, "arrays": list(arrays), "meta": meta}
    members = {**arrays, HEADER: np.frombuffer(json.dumps(header).encode(), np.uint8)}
    with atomic(path, overwrite=overwrite) as draft, zipfile.ZipFile(draft, "w") as archive:
        for name, array in members.items():
            entry = zipfile.ZipInfo(f"{name}.npy")  # which has a fixed date
            entry.compress_type = zipfile.ZIP_DEFLATED
            with archive.open(entry, "w", force_zip64=True) as member:
                _write_member(member, array)
        _check_size(archive, path, limit)  # never write what could not be read back


def read_archive(
    path: PathLike, kind: str, version: int, *, limit: int = MAX_MODEL_BYTES, header_only: bool = False
) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """The meta and arrays of a file of this `kind`, whose format is `version` or older."""
    with _opened(path, kind, limit) as (archive, header):
        if header["kind"] != kind:
            raise InputError(f"{str(path)!r} holds a {header['kind']}, not a {kind}. Pick a {kind} file.")
        if header["version"] > version:
            raise InputError(
                f"{str(path)!r} has {kind} format {header['version']}, which is newer than this version "
                f"reads ({version}). Upgrade {PRODUCT}."
            )
        names = () if header_only else dict.fromkeys(header["arrays"])
        return dict(header["meta"]), {name: _read_member(archive, name) for name in names}


def archive_kind(path: PathLike) -> str | None:
    """The kind that the header gives, or None if this is not a readable file of ours."""
    try:
        with _opened(path, "file", math.inf) as (_, header):
            return str(header["kind"])
    except InputError:
        return None


def archive_format(path: PathLike) -> int:
    """The format version that the header gives."""
    with _opened(path, "file", math.inf) as (_, header):
        return int(header["version"])


@contextmanager
def _opened(path: PathLike, kind: str, limit: float) -> Iterator[tuple[zipfile.ZipFile, dict[str, Any]]]:
    with damaged(path, kind), zipfile.ZipFile(path) as archive:
        _check_size(archive, path, limit)
        header = json.loads(_read_member(archive, HEADER).tobytes())
        if header["product"] != PRODUCT:
            raise ValueError("another program wrote it")
        yield archive, header


@contextmanager
def damaged(path: PathLike, kind: str) -> Iterator[None]:
    """Turn any failure to make sense of a file's content into a refusal that names the file."""
    try:
        yield
    except InputError:
        raise
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise InputError(f"Cannot open {str(path)!r}: {error.strerror}. Check the path.") from error
    except Exception as error:  # zipfile, zlib, numpy and json each have their own ways to fail
        raise InputError(
            f"{str(path)!r} is damaged or is not a {PRODUCT} {kind} ({error}). Copy or save it again."
        ) from error


def _check_size(archive: zipfile.ZipFile, path: PathLike, limit: float) -> None:
    size = sum(entry.file_size for entry in archive.infolist())
    if size > limit:
        raise InputError(
            f"{str(path)!r} unpacks to {size:,} bytes, over the limit of {limit:,}. "
            "It is damaged, or has to be made from fewer frames."
        )


def _write_member(member: IO[bytes], array: np.ndarray | Joined) -> None:
    if isinstance(array, Joined):
        about = {"descr": "|u1", "fortran_order": False, "shape": (array.size,)}
        np.lib.format.write_array_header_1_0(member, about)
        member.writelines(part.astype(np.uint8, copy=False).tobytes() for part in array.parts)
    else:
        np.lib.format.write_array(member, np.asarray(array), version=(1, 0), allow_pickle=False)


def _read_member(archive: zipfile.ZipFile, name: str) -> np.ndarray:
    entry = archive.getinfo(f"{name}.npy")
    # zipfile bounds the output of each read for these two methods only.
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError(f"{name} has an unknown compression")
    if name == HEADER and entry.file_size > MAX_HEADER_BYTES:
        raise ValueError("its header is too large")
    with archive.open(entry) as member:
        np.lib.format.read_magic(member)
        shape, _, dtype = np.lib.format.read_array_header_1_0(member)
        if member.tell() + math.prod(shape) * dtype.itemsize != entry.file_size:
            raise ValueError(f"{name} has the wrong size")
        member.seek(0)
        return np.lib.format.read_array(member, allow_pickle=False)  # reaching the end checks the CRC
