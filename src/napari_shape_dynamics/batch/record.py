"""What a movie's folder was made from, and what has become of its files since."""

import hashlib
import json
import os
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

from .. import io
from ..errors import InputError

RECORD = "run.json"
Content = dict[str, Any]


def read_record(folder: Path) -> dict[str, Any]:
    """The record of a folder; empty if it has none that can be read."""
    try:
        record = json.loads((folder / RECORD).read_text(encoding="utf-8"))
        return record | {key: dict(record[key]) for key in ("recipe", "inputs", "outputs", "summary")}
    except (OSError, ValueError, KeyError, TypeError):
        return {}


def content(paths: Sequence[Path], known: Content | None = None) -> Content:
    """A digest of files or folders. It is taken from `known` if no size or date has changed."""
    files = []
    for path in paths:
        if not path.exists():
            raise InputError(
                f"{str(path)!r} does not exist. Check the path, and that the workers can reach it."
            )
        inside = (file for file in path.rglob("*") if file.is_file() and not io.names.is_litter(file.name))
        files += [path] if path.is_file() else sorted(inside)
    root = os.path.commonpath(paths)
    stats = [(file.relative_to(root).as_posix(), file.stat()) for file in files]
    stamp = hashlib.sha256(repr([(name, s.st_size, s.st_mtime_ns) for name, s in stats]).encode()).hexdigest()
    if known and known.get("stamp") == stamp:
        return known
    digest = hashlib.sha256()
    for file, (name, stat) in zip(files, stats, strict=True):
        digest.update(
            ascii(name).encode() + _file_digest(file, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
        )
    return {"stamp": stamp, "digest": digest.hexdigest(), "bytes": sum(stat.st_size for _, stat in stats)}


@lru_cache(64)
def _file_digest(path: Path, *version: int) -> bytes:
    """Remembered, as each series of a large file would read all of it again."""
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").digest()


def is_changed(path: Path, written: Content) -> bool:
    return content([path], written)["digest"] != written["digest"]


def is_cut(path: Path, written: Content) -> bool:
    """Whether an output that has changed was damaged, as by a copy that broke off, and not edited."""
    if io.names.has_suffix(path, ".npz"):
        return io.archive_kind(path) != "result"
    if io.names.has_suffix(path, ".csv"):
        return path.stat().st_size < written.get("bytes", 0) and not path.read_bytes().endswith(b"\n")
    if not (io.names.has_suffix(path, io.names.TIFFS + io.names.NIFTIS + io.names.ZARRS)):
        return content([path])["bytes"] < written.get("bytes", 0)
    try:
        labels = io.read_labels(path)
        for t in range(len(labels)):
            labels.frame(t)
    except InputError:
        return True
    return False
