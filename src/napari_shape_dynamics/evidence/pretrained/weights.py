"""Where the network's weights are: in a folder that the user names, or fetched once from Hugging Face.

Two files are asked for by name. Nothing of the user's is sent.
"""

import hashlib
import importlib.util
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from ...errors import InputError
from ...runtime.threads import Cancelled, checkpoint

REPOSITORY = "facebook/sam2.1-hiera-tiny"
REVISION = "de431c4043854a71d8101e17995dfe596bf101a5"  # fixed, so that results repeat
SHA256 = "48c14467e5cf9e51870511feb72c89688e82dd74523142c0538b663e193ac2a7"
CONFIG, TENSORS = "config.json", "model.safetensors"
SIZE = 155_908_064  # bytes of TENSORS
POLL_S = 0.1  # between reports of progress, and so the longest wait for Cancel
RETRY_S = 600.0  # how long a failed download is remembered, so that not every prompt waits for a dead line

# Called with the bytes that have arrived and the bytes in all.
Progress = Callable[[int, int], None]

_failure: tuple[float, str] | None = None
_arriving: list[list[int]] = []  # for each download under way, a list that holds its count of bytes


class NetworkUnavailable(InputError):
    """The extra `pretrained` or the weights cannot be had. The message gives the way out."""


@dataclass(frozen=True)
class Weights:
    """A folder with the network's two files, and the SHA-256 of its tensors."""

    folder: Path
    sha256: str

    @property
    def identity(self) -> str:
        """What a result records. It is the same wherever the files are kept."""
        return f"{REPOSITORY if self.sha256 == SHA256 else 'custom SAM 2 weights'} sha256:{self.sha256}"


def missing_extra(state: str = "are not installed") -> NetworkUnavailable:
    return NetworkUnavailable(
        f"The pretrained network needs torch and transformers, which {state}. In this plugin's folder, run: "
        'pip install ".[pretrained]". Or set pretrained to off.'
    )


def require_extra() -> None:
    """Raises `NetworkUnavailable` unless the extra's packages are installed. It imports none of them."""
    if not all(map(importlib.util.find_spec, ("torch", "transformers", "huggingface_hub"))):
        raise missing_extra()


def find_weights(folder: str = "", progress: Progress | None = None, *, retry: bool = True) -> Weights:
    """The weights in `folder`, or else those in Hugging Face's cache, which are downloaded if need be.

    A download calls `progress` from this thread, or else shows a bar on a terminal, and Cancel ends it at
    a `checkpoint`. Without `retry`, one that failed a short while ago fails again at once.
    """
    if not folder:
        require_extra()
    place = Path(folder).expanduser() if folder else _cached() or _fetched(progress, retry)
    if place.name in (CONFIG, TENSORS) and place.is_file():
        place = place.parent
    if missing := [name for name in (CONFIG, TENSORS) if not (place / name).is_file()]:
        state = f"has no {' and no '.join(missing)}" if place.is_dir() else "is not a folder"
        raise NetworkUnavailable(
            f"The weights folder {str(place)!r} {state}. {_by_hand()} Weights in other formats, such as "
            ".pt, are not loaded, because they can run code."
        )
    try:
        stat = (place / TENSORS).stat()
        return Weights(place, _digest(place / TENSORS, stat.st_size, stat.st_mtime_ns))
    except OSError as error:
        raise NetworkUnavailable(f"The weights in {str(place)!r} cannot be read: {error}.") from error


def download_under_way() -> tuple[int, int] | None:
    """The bytes that have arrived and the bytes in all, while any thread is downloading the weights."""
    return next(((min(arrived[0], SIZE), SIZE) for arrived in list(_arriving)), None)


def _by_hand() -> str:
    return (
        f"Put {CONFIG} and {TENSORS} from https://huggingface.co/{REPOSITORY} in a folder, and give that "
        "as the setting weights."
    )


@cache
def _digest(path: Path, *_version: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _cached() -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    paths = [try_to_load_from_cache(REPOSITORY, name, revision=REVISION) for name in (CONFIG, TENSORS)]
    return Path(str(paths[0])).parent if all(isinstance(path, str) for path in paths) else None


def _fetched(progress: Progress | None, retry: bool) -> Path:
    global _failure
    if retry or not _failure or time.monotonic() - _failure[0] > RETRY_S:
        try:
            return _download(progress)
        except Exception as error:  # the client raises its own errors, its transport's and the disk's
            _failure = time.monotonic(), (str(error).strip().splitlines() or [type(error).__name__])[0]
    raise NetworkUnavailable(
        f"The pretrained network's weights ({SIZE / 1e6:.0f} MB) could not be downloaded: "
        f"{_failure[1].rstrip('.')}. Connect to the internet and try again, or set pretrained to off. "
        f"For a machine that stays offline: {_by_hand()}"
    )


def _download(progress: Progress | None) -> Path:
    """Downloads in a thread of its own, so that Cancel does not wait for a line that has stalled."""
    from huggingface_hub import hf_hub_download
    from tqdm import tqdm

    arrived, abandoned, folder = [0], threading.Event(), Future[Path]()

    class Bar(tqdm):
        def __init__(self, **options: Any) -> None:
            arrived[0] = options.get("initial", 0)
            super().__init__(**options | {"disable": True if progress else None, "leave": False})

        def update(self, n: Any = 1) -> None:
            if abandoned.is_set():
                raise Cancelled
            arrived[0] += int(n)
            super().update(n)

    def fetch() -> None:
        try:
            for name in CONFIG, TENSORS:
                path = hf_hub_download(REPOSITORY, name, revision=REVISION, token=False, tqdm_class=Bar)
            folder.set_result(Path(path).parent)
        except BaseException as error:
            folder.set_exception(error)

    threading.Thread(target=fetch, name="weights", daemon=True).start()
    _arriving.append(arrived)
    try:
        while not wait([folder], POLL_S).done:
            checkpoint()
            if progress:
                progress(min(arrived[0], SIZE), SIZE)
    finally:
        abandoned.set()
        _arriving[:] = [other for other in _arriving if other is not arrived]
    place = folder.result()
    if progress:
        progress(SIZE, SIZE)
    return place
