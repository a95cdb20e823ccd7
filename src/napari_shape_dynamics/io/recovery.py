"""Copies of unsaved work, which outlive a crash or a closed viewer. They lie in a folder of their own.

Each piece of work has a subfolder, and a lock beside it that is held for as long as its program runs.
"""

import base64
import json
import math
import os
import shutil
import uuid
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from filelock import FileLock, Timeout
from platformdirs import user_data_path

from ..data.patch import Patch, extent
from ..data.seeds import Seeds
from ..product import PRODUCT
from ..results.history import changed_outlines
from ..storage.archive import damaged
from ..storage.atomic import atomic
from .results import load_result, save_result

if TYPE_CHECKING:
    from ..results.result import Result

FOLDER_VARIABLE = "SHAPE_DYNAMICS_UNSAVED"
ABOUT, JOURNAL = "about.json", "journal.jsonl"
# Writing a large result takes seconds, so only its changes are written until they pass this share of it.
CHANGES_SHARE = 0.2
# Among the changes, the flag of an outline that stands for one that is gone.
GONE = "removed since the whole copy"


def unsaved_folder() -> Path:
    """Where the copies are kept."""
    return Path(os.environ.get(FOLDER_VARIABLE) or user_data_path(PRODUCT, appauthor=False) / "unsaved")


class RecoveryCopy:
    """Writes one result, or the painted frames of one layer, again and again.

    Only `note` may be called while another thread writes.
    """

    def __init__(self) -> None:
        self.folder = unsaved_folder() / uuid.uuid4().hex
        self._lock = _lock_of(self.folder)
        self._whole: Result | None = None
        self._number = 0

    def note(self, corrections: Seeds, revision: int) -> None:
        """Add corrections to a journal, which takes no time, ahead of the result of that `revision`."""
        rows = [
            [revision, label, t, [(s.start, s.stop) for s in patch.box], _encoded(patch.mask)]
            for t, patches in corrections.items()
            for label, patch in patches.items()
        ]
        self.folder.mkdir(parents=True, exist_ok=True)
        with (self.folder / JOURNAL).open("a") as journal:
            journal.writelines(json.dumps(row, default=int) + "\n" for row in rows)

    def keep_result(self, result: "Result", title: str, revision: int = 0) -> None:
        """`result` must not change from now on: give a copy. `revision` rises with each change of it."""
        self._hold()
        whole = self._whole
        changed = changed_outlines(whole, result) if whole else set()
        if whole is None or len(changed) > CHANGES_SHARE * sum(map(len, result.outlines.values())):
            save_result(result, self.folder / f"whole-{self._number + 1}.npz", overwrite=True)
            self._whole, self._number = result, self._number + 1
        else:
            part, gone = result.copy(), replace(result.absence(), flag=GONE)
            part.outlines = {}
            for label, t in changed:
                part.outlines.setdefault(label, {})[t] = result.outlines.get(label, {}).get(t, gone)
            save_result(part, self.folder / f"changes-{self._number}.npz", overwrite=True)
        self._describe(title, number=self._number, revision=revision)
        for old in self.folder.glob(f"*-{self._number - 1}.npz"):
            old.unlink()

    def keep_painted(self, frames: dict[int, np.ndarray], title: str, movie: dict[str, Any]) -> None:
        """Add to the frames that were kept before. `movie` is JSON that says what they were painted on."""
        self._hold()
        for frame, labels in frames.items():
            with atomic(self.folder / f"frame-{frame}.npz", overwrite=True) as draft:
                np.savez_compressed(draft, labels=labels)
        self._describe(title, movie=movie)

    def release(self) -> None:
        """Leave the copy to be offered again."""
        self._lock.release()

    def discard(self) -> None:
        """Delete the copy, because the work is saved."""
        self._whole = None
        self._lock.release()
        Unsaved(self.folder, {}).discard()

    def _hold(self) -> None:
        if not self._lock.is_locked:
            self._lock.acquire()

    def _describe(self, title: str, **more: Any) -> None:
        with atomic(self.folder / ABOUT, overwrite=True) as draft:
            draft.write_text(json.dumps({"title": title, "time": datetime.now().isoformat(), **more}))


@dataclass(frozen=True)
class Unsaved:
    """A copy that no running program is working on."""

    folder: Path
    about: dict[str, Any]

    def __str__(self) -> str:
        return f"{self.about['title']}, {datetime.fromisoformat(self.about['time']):%d %b %H:%M}"

    @property
    def is_result(self) -> bool:
        """False for painted frames that were never segmented."""
        return "number" in self.about

    def result(self) -> "Result":
        """The result as it was last written, with the corrections that were noted since."""
        result, journal = self._written(), self.folder / JOURNAL
        # What follows the last line break was cut short.
        for line in journal.read_text().split("\n")[:-1] if journal.exists() else ():
            with damaged(journal, "journal"):
                revision, label, t, ends, bits = json.loads(line)
                if revision > self.about["revision"]:
                    box = tuple(slice(*pair) for pair in ends)
                    result.correct(label, t, Patch(box, _decoded(bits, extent(box))))
        return result

    def _written(self) -> "Result":
        whole, changes = (self.folder / f"{part}-{self.about['number']}.npz" for part in ("whole", "changes"))
        earlier = load_result(whole)
        if not changes.exists():
            return earlier
        result = load_result(changes)
        for label, track in earlier.outlines.items():
            own = result.outlines.setdefault(label, {})
            for t, outline in track.items():
                # Loading gives each seed a bare outline, where the whole copy may have its full one.
                same_seed = t in own and own[t].status == outline.status == "painted"
                if t not in own or (same_seed and _is_bare(own[t]) and own[t].patch.iou(outline.patch) == 1):
                    own[t] = outline
                elif own[t].flag == GONE:
                    del own[t]
        result.outlines = {label: track for label, track in result.outlines.items() if track}
        return result

    def painted(self) -> Iterator[tuple[int, np.ndarray]]:
        """Each frame's number and labels."""
        for path in self.folder.glob("frame-*.npz"):
            with damaged(path, "painted frame"), np.load(path) as stored:
                labels = stored["labels"]
            yield int(path.stem.removeprefix("frame-")), labels

    def discard(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.with_suffix(".lock").unlink(missing_ok=True)


def unsaved_work() -> list[Unsaved]:
    """The copies that were left behind, the newest first."""
    found = []
    for path in unsaved_folder().glob(f"{'[0-9a-f]' * 32}/{ABOUT}"):
        try:
            with _lock_of(path.parent).acquire(blocking=False):
                found.append(Unsaved(path.parent, json.loads(path.read_text())))
        except (Timeout, OSError, ValueError):
            continue
    return sorted(found, key=lambda unsaved: unsaved.about["time"], reverse=True)


def _lock_of(folder: Path) -> FileLock:
    return FileLock(folder.with_suffix(".lock"), thread_local=False)


def _encoded(mask: np.ndarray) -> str:
    return base64.b64encode(np.packbits(mask).tobytes()).decode()


def _decoded(text: str, shape: tuple[int, ...]) -> np.ndarray:
    bits = np.unpackbits(np.frombuffer(base64.b64decode(text), np.uint8))
    return bits[: math.prod(shape)].view(bool).reshape(shape)


def _is_bare(outline: Any) -> bool:
    return bool(np.isnan(outline.pose).all())
