"""The modes table: which stretches of the training movies show which kind of motion."""

import csv
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import Any

from ..errors import InputError
from ..storage.atomic import PathLike
from .names import stem

COLUMNS = ("movie", "first", "last", "mode")
NOTES = ("note", "comment", "remark", "description")
Stretch = tuple[int, int, str]


def frame_modes(stretches: Iterable[Stretch], length: int, movie: str) -> list[str | None]:
    """A name or None for each frame, from (first frame, last frame, name)."""
    names: list[str | None] = [None] * length
    for first, last, name in stretches:
        if not 0 <= first <= last < length:
            raise InputError(
                f"Mode {name!r} runs from frame {first} to {last}, and {movie!r} has frames 0 to "
                f"{length - 1}. Give a first and a last frame within those."
            )
        if taken := [t for t in range(first, last + 1) if names[t] not in (None, name)]:
            raise InputError(
                f"Frame {taken[0]} of {movie!r} is named both {names[taken[0]]!r} and {name!r}. "
                "Shorten one stretch: its last frame is part of it."
            )
        names[first : last + 1] = [name] * (last + 1 - first)
    return names


def read_modes(path: PathLike, movies: Sequence[PathLike], lengths: Sequence[int]) -> list[list[str | None]]:
    """`modes` for `fit`, from a CSV file that names stretches of the label files `movies`."""
    stretches: list[list[Stretch]] = [[] for _ in movies]
    for where, row in _rows(path):
        if not row["mode"]:
            raise InputError(f"{where} has no mode. Name it, or remove the row.")
        number = _movie_number(row["movie"], movies, where)
        first, last = _frame(row["first"], 0, where), _frame(row["last"], lengths[number] - 1, where)
        stretches[number].append((first, last, row["mode"]))
    if not any(stretches):
        raise InputError(f"{str(path)!r} names no stretch. Add a row for each, under {','.join(COLUMNS)}.")
    try:
        return [frame_modes(*entry) for entry in zip(stretches, lengths, map(str, movies), strict=True)]
    except InputError as error:
        raise InputError(f"In {str(path)!r}: {error}") from error


def _rows(path: PathLike) -> Iterator[tuple[str, dict[str, str]]]:
    """Each row under the header, by column, with words for where it is."""
    try:
        lines = Path(path).read_text(encoding="utf-8-sig").splitlines(keepends=True)
        # The header tells the separator, which spreadsheets choose by language. A title may stand above it.
        start, separator, header = next(
            (number, separator, header)
            for number, line in enumerate(lines, 1)
            for separator in ",;\t"
            for header in [[cell.casefold() for cell in _cells(next(_reader([line], separator), []))]]
            if "mode" in header and {"movie", "first", "last"}.intersection(header)
        )
        _check_header(header, path)
        rows = _reader(lines[start:], separator)
        for row in rows:
            cells, where = _cells(row), f"Line {start + rows.line_num} of {str(path)!r}"
            if not any(cells) or [cell.casefold() for cell in cells] == header:
                continue
            if any(cells[len(header) :]):
                raise InputError(
                    f"{where} has more cells than the header. Put quotes round a name with {separator!r}."
                )
            if re.search(r"[\x00-\x1f]", dict(zip(header, row, strict=False)).get("mode", "").strip()):
                raise InputError(
                    f"{where} has a line break or control character in its mode, or an unclosed quote. "
                    "Remove it."
                )
            yield where, dict.fromkeys(COLUMNS, "") | dict(zip(header, cells, strict=False))
    except StopIteration:
        raise InputError(
            f"{str(path)!r} has no header. Begin it with the line {','.join(COLUMNS)}."
        ) from None
    except OSError as error:
        raise InputError(f"Cannot open {str(path)!r}: {error.strerror}. Check the path.") from error
    except (UnicodeError, csv.Error) as error:
        raise InputError(f"Cannot read {str(path)!r} ({error}). Save it as CSV in UTF-8.") from error


def _reader(lines: list[str], separator: str) -> Any:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _cells(row: Iterable[str]) -> list[str]:
    """Names that look the same are to be the same, whatever spaces and accents they were typed with."""
    return [unicodedata.normalize("NFC", " ".join(cell.split())) for cell in row]


def _check_header(header: list[str], path: PathLike) -> None:
    """A misspelt column must not pass for a note, or its stretches would silently go to the wrong frames."""
    unknown = [
        name for name in header if name and name not in COLUMNS and name.removesuffix("s") not in NOTES
    ]
    repeated = [name for name in COLUMNS if header.count(name) > 1]
    if repeated or (unknown and not set(COLUMNS) <= set(header)):
        raise InputError(
            f"{str(path)!r} has the {'repeated' if repeated else 'unknown'} column "
            f"{(repeated or unknown)[0]!r}. Its columns are {', '.join(COLUMNS)}."
        )


def _frame(cell: str, default: int, where: str) -> int:
    # Not 1.000 or 1,000, which may be one or a thousand.
    if re.fullmatch(r"\d{1,9}([.,]00?)?|\d(\.\d+)?[eE]\+0\d", cell):
        number = float(cell.replace(",", "."))
        if number.is_integer():
            return int(number)
    if cell:
        raise InputError(f"{where} has the frame {cell!r}. Give digits only, counting from 0.")
    return default


def _movie_number(cell: str, movies: Sequence[PathLike], where: str) -> int:
    """The one movie whose path ends as `cell` does, with or without its suffix."""
    wanted = PurePosixPath(cell.replace("\\", "/").casefold()).parts
    found = []
    for number, movie in enumerate(movies):
        *folders, name = _cells(PurePosixPath(Path(movie).absolute().as_posix().casefold()).parts)
        if not cell or wanted in [(*folders, last)[-len(wanted) :] for last in (name, stem(name))]:
            found.append(number)
    if len(found) != 1:
        raise InputError(
            f"{where} has the movie {cell!r}, which fits {len(found)} of the label files. "
            f"Name one of: {', '.join(map(str, movies))}."
        )
    return found[0]
