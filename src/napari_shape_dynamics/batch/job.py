"""One movie of a batch, as a worker does it: read, segment, and publish a whole folder or nothing."""

import glob
import hashlib
import json
import shutil
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from filelock import FileLock

from .. import io
from ..errors import InputError
from ..io.failures import one_line
from ..io.marks import MARKS
from ..io.outputs import rescuing
from ..io.provenance import provenance
from ..io.readers import series_files
from ..results.columns import DOUBTFUL
from ..storage.atomic import PathLike, atomic, check_writable, remove_drafts
from .record import RECORD, content, is_changed, is_cut, read_record

if TYPE_CHECKING:
    from ..model import Model
    from ..results.result import Result
    from ..workflows.runs import Run

LOCKS, UNFINISHED = ".locks", ".unfinished"
RESULT = io.FORMATS["result"].file
# How many of its doubtful frames the summary names.
NAMED_FRAMES = 10
# The tables of each result that a batch joins into one, and their files.
JOINED = {"summary": "object_summary.csv", "bouts": "bouts.csv"}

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
    series: int | None = None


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
    saved = getattr(error, "rescued", None)
    kept = f" What was done is in {str(saved)!r}, and the next batch goes on from there." if saved else ""
    return {"outcome": "failed", "error": one_line(error) + kept}


def _run(job: Job) -> Row:
    record = read_record(job.folder)
    inputs = {
        role: content(_files(path, job.series, role == "seeds"), record.get("inputs", {}).get(role))
        for role, path in {"movie": job.movie, "seeds": job.seeds}.items()
        if path
    }
    recipe = {
        **{role: own["digest"] for role, own in inputs.items()},
        **({} if job.series is None else {"series": job.series}),
        "model": job.fingerprint,
        "options": {name: value for name, value in job.options.items() if name != "cores"},
        "formats": sorted(job.formats),
    }
    if not job.overwrite:
        missing = _set_aside_cut_outputs(job.folder, record.get("outputs", {}))
        if record.get("recipe") == recipe and (not missing or RESULT in record["outputs"].keys() - missing):
            return _refresh(job, record, missing)
        _refuse_others_work(job.folder)
    check_writable(job.folder, folder=True)
    # Named after the recipe, so that only the same job goes on from it.
    key = hashlib.sha256(json.dumps(recipe, sort_keys=True).encode()).hexdigest()[:16]
    unfinished, start = job.folder.parent / UNFINISHED / f"{job.folder.name}.{key}", time.perf_counter()
    run = _begun(job, unfinished)
    with rescuing(run.result, unfinished):
        result = run.finish()
        with atomic(job.folder, overwrite=True) as draft:
            outputs = {path.name: content([path]) for path in io.write_outputs(result, draft, job.formats)}
            summary = _summary(result) | {"seconds": round(time.perf_counter() - start, 2)}
            record = {"recipe": recipe, "inputs": inputs, "outputs": outputs, "summary": summary}
            _write_record(draft, provenance(result) | record)
            if not job.overwrite:
                _refuse_others_work(job.folder)
    for stale in unfinished.parent.glob(f"{glob.escape(job.folder.name)}.{'?' * len(key)}"):
        shutil.rmtree(stale, ignore_errors=True)
    return summary | {"outcome": "done"}


def _files(path: Path, series: int | None, labels: bool) -> tuple[Path, ...]:
    """All that one series is read from."""
    if io.names.has_suffix(path, MARKS):
        return (path,)
    found = [files for _, files in series_files(path, labels=labels)]
    if series is not None and series < len(found):
        return found[series]
    return next((files for files in found if path in files), found[0])


def _set_aside_cut_outputs(folder: Path, outputs: dict[str, Any]) -> set[str]:
    """The outputs that are gone or damaged. The damaged ones get a hidden name, in case they are wanted."""
    for name, written in outputs.items():
        if (path := folder / name).exists() and is_changed(path, written) and is_cut(path, written):
            shutil.rmtree(aside := folder / f".{name}.damaged", ignore_errors=True)
            path.replace(aside)
    return {name for name in outputs if not (folder / name).exists()}


def _refresh(job: Job, record: dict[str, Any], missing: set[str]) -> Row:
    """Write again, from the saved result, the outputs that are missing or that it was corrected after."""
    outputs = record["outputs"]
    corrected = RESULT in outputs and is_changed(job.folder / RESULT, outputs[RESULT])
    if not (missing or corrected):
        return record["summary"] | {"outcome": "up to date"}
    due = outputs.keys() - {RESULT} if corrected else missing
    result = io.load_result(job.folder / RESULT)
    for name in sorted(due - missing):
        if is_changed(job.folder / name, outputs[name]):
            raise InputError(
                f"{str(job.folder / name)!r} and {RESULT} were both changed outside the batch. Move the "
                "first away, and it is written again from the second."
            )
    formats = [key for key in job.formats if io.FORMATS[key].file in due]
    written = io.write_outputs(result, job.folder, formats, overwrite=True)
    outputs |= {path.name: content([path]) for path in (*written, job.folder / RESULT)}
    record["summary"] |= _summary(result)
    _write_record(job.folder, record | {"corrected": corrected or record.get("corrected", False)})
    return record["summary"] | {"outcome": "exported"}


def _write_record(folder: Path, record: dict[str, Any]) -> None:
    with atomic(folder / RECORD, overwrite=True) as draft:
        draft.write_text(json.dumps(record, indent=1), encoding="utf-8")


def prepare_files(
    movie: PathLike,
    model: "Model | None",
    seeds: PathLike | dict[int, Any] | None,
    *,
    series: int | str | None = None,
    probability: PathLike | None = None,
    candidates: PathLike | None = None,
    **options: Any,
) -> "Result":
    """`prepare`, from files. Seeds in which nothing is painted are a mistake, and not a wish to search."""
    from ..api import prepare

    images = io.open_file(movie, series=series)
    painted = seeds if isinstance(seeds, dict) else io.open_seeds(seeds, images.series) if seeds else None
    chances = io.open_beside(probability, images.series) if probability else None
    masks = io.open_beside(candidates, images.series, labels=True) if candidates else None
    result = prepare(images, model, painted, probability=chances, candidates=masks, **options)
    if seeds and not result.seeds:
        raise InputError(
            f"Nothing is painted in {str(seeds)!r}. Paint the object, or give no seeds to search."
        )
    return result


def _begun(job: Job, unfinished: Path) -> "Run":
    """The run that does the movie, or the rest of it if an earlier batch failed part of the way."""
    from ..model import load_model
    from ..workflows.runs import Run

    saved = sorted(unfinished.glob("*.npz"), key=lambda path: path.stat().st_mtime_ns)
    if saved and not job.overwrite:
        with suppress(InputError):
            return Run.remaining(io.load_result(saved[-1], io.open_file(job.movie, series=job.series)))
    model = load_model(job.model)
    if model.fingerprint != job.fingerprint:
        raise InputError(f"{str(job.model)!r} changed after the batch started. Run the batch again.")
    return Run.over(prepare_files(job.movie, model, job.seeds, series=job.series, **job.options))


def _summary(result: "Result") -> Row:
    from ..workflows.review import frames_to_check

    outlines = [(t, outline) for track in result.outlines.values() for t, outline in track.items()]
    judged = [(t, outline) for t, outline in outlines if outline.status not in ("painted", "absent")]
    doubtful = {t for t, outline in outlines if outline.flag}
    doubtful |= {t for t, outline in judged if outline.status != "seen" or outline.confidence < DOUBTFUL}
    worst = dict.fromkeys(doubt.frame for doubt in frames_to_check(result) if doubt.frame in doubtful)
    return {
        "tables": {
            name: getattr(result, name).to_json(orient="split", index=False, double_precision=15)
            for name in JOINED
        },
        "frames": len(result.movie),
        "objects": len(result.outlines),
        "mean_confidence": round(sum(float(o.confidence) for _, o in judged) / len(judged), 3)
        if judged
        else None,
        "doubtful_frames": len(doubtful),
        "frames_to_check": " ".join(map(str, list(worst)[:NAMED_FRAMES])),
    }


def _refuse_others_work(folder: Path) -> None:
    """Redoing a movie replaces its folder, which may by now hold corrections or notes."""
    record = read_record(folder)
    for path in io.names.visible(folder) if folder.exists() else ():
        if record and path.name == RECORD:
            continue
        written = record.get("outputs", {}).get(path.name)
        if not written or is_changed(path, written) or (path.name == RESULT and record.get("corrected")):
            raise InputError(
                f"{str(path)!r} was changed or added outside the batch, and redoing this movie would delete "
                "it. Move it, or use --overwrite."
            )
