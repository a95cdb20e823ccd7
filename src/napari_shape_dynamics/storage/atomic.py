"""Writing a file or folder so that it appears whole or not at all."""

import glob
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..errors import InputError

PathLike = str | os.PathLike[str]


def refuse_existing(path: PathLike) -> None:
    """Raise if writing to `path` would replace something. An empty folder is nothing."""
    path = Path(path)
    if _is_full_folder(path) or (path.exists() and not path.is_dir()):
        raise InputError(
            f"{str(path)!r} already exists. Choose another name, or replace it with overwrite=True "
            "(--overwrite on the command line)."
        )


@contextmanager
def atomic(path: PathLike, *, overwrite: bool = False, marker: str = "") -> Iterator[Path]:
    """Give a draft path to write a file or folder to, which becomes `path` if the block succeeds.

    The draft has the name of `path`, so libraries that go by the suffix work, and lies in a hidden
    folder beside it, so the last step is a rename. A folder is overwritten only if it holds the file
    `marker`, which tells an earlier output from a folder of other things that was picked by mistake.
    """
    target = Path(path).resolve()
    if not overwrite:
        refuse_existing(path)
    if marker and _is_full_folder(target) and not (target / marker).exists():
        raise InputError(f"{str(path)!r} holds other files than an earlier output. Choose a new folder.")
    with _writing(path):
        target.parent.mkdir(parents=True, exist_ok=True)
        with _scratch(target.parent, target.name) as scratch:
            draft = Path(scratch, target.name)
            yield draft
            if not overwrite:
                refuse_existing(path)  # it may have appeared meanwhile
            _move(draft, target)


def check_writable(path: PathLike, *, folder: bool = False) -> None:
    """Raise if `atomic` could not write this file or folder. Nothing is left behind."""
    with _writing(path):
        target = Path(path).resolve()
        if target.exists() and target.is_dir() != folder:
            raise InputError(f"{str(path)!r} is a {'file' if folder else 'folder'}. Choose another name.")
        if target.is_file():
            target.open("r+b").close()  # Windows refuses this while Excel has the file open
        with _scratch(next(parent for parent in target.parents if parent.exists()), target.name) as scratch:
            Path(scratch, target.name).write_bytes(b"\0")


@contextmanager
def _writing(path: PathLike) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        advice = (
            "Close any program that has it open," if isinstance(error, PermissionError) else "Free some space"
        )
        raise InputError(
            f"Cannot write {str(path)!r}: {error.strerror or error}. {advice} or choose another place."
        ) from error


@contextmanager
def _scratch(parent: Path, name: str) -> Iterator[Path]:
    """Not `tempfile`'s: on Windows, what is moved out of its folders can be read by the owner alone."""
    scratch = parent / f".{name}.{secrets.token_hex(4)}.partial"
    scratch.mkdir()
    try:
        yield scratch
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def destination(path: PathLike) -> Path:
    """Where `path` will be once the drafts that it lies in have taken their places."""
    parts = Path(path).resolve().parts
    return Path(*(part for part in parts if not (part.startswith(".") and part.endswith(".partial"))))


def remove_drafts(path: PathLike) -> None:
    """Delete what killed writers of `path` left behind."""
    target = Path(path).resolve()
    for scratch in target.parent.glob(f".{glob.escape(target.name)}.{'?' * 8}.partial"):
        shutil.rmtree(scratch, ignore_errors=True)


def _is_full_folder(path: Path) -> bool:
    return path.is_dir() and any(path.iterdir())


def _move(draft: Path, target: Path) -> None:
    if draft.is_file():
        with draft.open("r+b") as file:
            os.fsync(file.fileno())  # or a power cut could leave the new name on unwritten data
    if not (draft.is_dir() and target.is_dir()):
        os.replace(draft, target)
        return
    # A rename cannot replace a folder, so the old one steps aside and is deleted with the draft's folder.
    old = target.rename(draft.with_name(f"{draft.name}.old"))
    try:
        draft.rename(target)
    except BaseException:
        old.rename(target)
        raise
