"""Other libraries' errors, in words for the user."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from ..errors import InputError


def quiet_decoders() -> None:
    """For a process of our own: what tifffile logs about a damaged file, our error says in one line."""
    logging.getLogger("tifffile").setLevel(logging.CRITICAL)


def one_line(error: BaseException) -> str:
    """Any error as a user is shown it. One that the input does not explain keeps its type."""
    text = " ".join(str(error).split())
    return text if isinstance(error, InputError) else f"{type(error).__name__}: {text}".removesuffix(": ")


@contextmanager
def reading(name: object) -> Iterator[None]:
    """Turn whatever a decoder raises into an error that names the file."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise unreadable(name, error) from error


def unreadable(name: object, error: Exception) -> InputError:
    """The refusal of a file over which a decoder raised `error`."""
    detail = getattr(error, "strerror", None) or str(error) or type(error).__name__
    return InputError(
        f"Cannot read {str(name)!r}: {detail}. If it is cut short or damaged, copy or export it again."
    )
