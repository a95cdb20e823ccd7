"""One movie of a batch, as a worker does it: read, segment, and publish a whole folder or nothing."""

import hashlib
import json
import time
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from filelock import FileLock

from .. import io
from ..errors import InputError
from ..io.failures import one_line
from ..io.provenance import provenance
from ..storage.atomic import PathLike, atomic, remove_drafts

if TYPE_CHECKING:
    from ..model import Model
    from ..results.result import Result

RECORD = "run.json"
LOCKS = ".locks"
# Under this confidence even an outline that was seen is doubtful. The summary names the worst few.
DOUBTFUL, NAMED_FRAMES = 0.5, 10

Row = dict[str, Any]


@dataclass(frozen=True)
class Job:
    """Paths are absolute, and the same for the driver and the worker. `options` are those of `segment`."""

    movie: Path
    seeds: Path | None
    folder: Path
    model: Path
    fingerprint: str
    options: dict[str, Any]
    formats: tuple[str, ...]
    overwrite: bool


def run_job(job: Job) -> Row:
    """The movie's row of the summary. A failure is a row too."""
    try:
        (job.folder.parent / LOCKS).mkdir(parents=True, exist_ok=True)
        # A worker of a driver that was killed may still be at this movie. Its result is then used.
        with FileLock(job.folder.parent / LOCKS / job.folder.name):
            remove_drafts(job.folder)
            return _run(job)
    except Exception as error:
        return failure(error)


def failure(error: BaseException) -> Row:
    return {"outcome": "failed", "error": one_line(error)}


def _run(job: Job) -> Row:
    record = _read_record(job.folder)
    inputs = {
        role: _content(path, record.get("inputs", {}).get(role))
        for role, path in {"movie": job.movie, "seeds": job.seeds}.items()
        if path
    }
    recipe = {
        **{role: content["digest"] for role, content in inputs.items()},
        "model": job.fingerprint,
        "options": {name: value for name, value in job.options.items() if name != "cores"},
        "formats": sorted(job.formats),
    }
    whole = all((job.folder / name).exists() for name in record.get("outputs", ()))
    if record.get("recipe") == recipe and whole and not job.overwrite:
        return record["summary"] | {"outcome": "up to date"}
    if not job.overwrite:
        _refuse_others_work(job.folder, record.get("outputs", {}))
    start = time.perf_counter()
    result = _segment(job)
    with atomic(job.folder, overwrite=True) as draft:
        outputs = {path.name: _content(path) for path in io.write_outputs(result, draft, job.formats)}
        summary = _summary(result) | {"seconds": round(time.perf_counter() - start, 2)}
        record = provenance(result) | {
            "recipe": recipe,
            "inputs": inputs,
            "outputs": outputs,
            "summary": summary,
        }
        (draft / RECORD).write_text(json.dumps(record, indent=1), encoding="utf-8")
        if not job.overwrite:
            _refuse_others_work(job.folder, _read_record(job.folder).get("outputs", {}))
    return summary | {"outcome": "done"}


def prepare_files(movie: PathLike, model: "Model | None", seeds: PathLike | None, **options: Any) -> "Result":
    """`prepare`, from files. Seeds in which nothing is painted are a mistake, and not a wish to search."""
    from ..api import prepare

    result = prepare(
        io.open_file(movie), model, io.open_file(seeds, labels=True) if seeds else None, **options
    )
    if seeds and not result.seeds:
        raise InputError(
            f"Nothing is painted in {str(seeds)!r}. Paint the object, or give no seeds to search."
        )
    return result


def _segment(job: Job) -> "Result":
    from ..model import load_model
    from ..workflows.runs import Run

    model = load_model(job.model)
    if model.fingerprint != job.fingerprint:
        raise InputError(f"{str(job.model)!r} changed after the batch started. Run the batch again.")
    return Run.over(prepare_files(job.movie, model, job.seeds, **job.options)).finish()


def _summary(result: "Result") -> Row:
    from ..workflows.review import frames_to_check

    outlines = [(t, outline) for track in result.outlines.values() for t, outline in track.items()]
    judged = [(t, outline) for t, outline in outlines if outline.status not in ("painted", "absent")]
    doubtful = {t for t, outline in outlines if outline.flag}
    doubtful |= {t for t, outline in judged if outline.status != "seen" or outline.confidence < DOUBTFUL}
    worst = dict.fromkeys(doubt.frame for doubt in frames_to_check(result) if doubt.frame in doubtful)
    return {
        "frames": len(result.movie),
        "objects": len(result.outlines),
        "mean_confidence": round(sum(float(o.confidence) for _, o in judged) / len(judged), 3)
        if judged
        else None,
        "doubtful_frames": len(doubtful),
        "frames_to_check": " ".join(map(str, list(worst)[:NAMED_FRAMES])),
    }


def _read_record(folder: Path) -> dict[str, Any]:
    try:
        record = json.loads((folder / RECORD).read_text(encoding="utf-8"))
        return {key: dict(record[key]) for key in ("recipe", "inputs", "outputs", "summary")}
    except (OSError, ValueError, KeyError, TypeError):
        return {}


def _refuse_others_work(folder: Path, outputs: dict[str, Any]) -> None:
    """Redoing a movie replaces its folder, which may by now hold corrections or notes."""
    for path in io.names.visible(folder) if folder.exists() else ():
        written = outputs.get(path.name)
        if not (outputs and path.name == RECORD) and not (
            written and _content(path, written)["digest"] == written["digest"]
        ):
            raise InputError(
                f"{str(path)!r} was changed or added outside the batch, and redoing this movie would delete "
                "it. Move it, or use --overwrite."
            )


def _content(path: Path, known: dict[str, str] | None = None) -> dict[str, str]:
    """A digest of a file or folder. It is taken from `known` if no size or date has changed."""
    if not path.exists():
        raise InputError(f"{str(path)!r} does not exist. Check the path, and that the workers can reach it.")
    files = (
        [path]
        if path.is_file()
        else sorted(f for f in path.rglob("*") if f.is_file() and not io.names.is_litter(f.name))
    )
    stats = [(file.relative_to(path).as_posix(), file.stat()) for file in files]
    stamp = hashlib.sha256(repr([(name, s.st_size, s.st_mtime_ns) for name, s in stats]).encode()).hexdigest()
    if known and known.get("stamp") == stamp:
        return known
    digest = hashlib.sha256()
    for file, (name, _) in zip(files, stats, strict=True):
        with file.open("rb") as stream:
            digest.update(ascii(name).encode() + hashlib.file_digest(stream, "sha256").digest())
    return {"stamp": stamp, "digest": digest.hexdigest()}
