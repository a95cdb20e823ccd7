"""The dask workers of a batch: a cluster of its own on this machine, or one that is running."""

import logging
import multiprocessing
import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import InputError

if TYPE_CHECKING:
    from distributed import Client

CONNECT_SECONDS, WORKER_SECONDS = 10, 600
# dask's workers would hand each freed array back to the system, and interrupt the job to watch themselves.
LEAN = {
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None,
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "500ms",
}
# Names the file by which a worker tells the driver that importing the script began another batch.
UNGUARDED = "SHAPE_DYNAMICS_UNGUARDED"


def leave_if_importing_the_script() -> None:
    """End a worker process that has come to `run_batch` because the user's script has no guard."""
    if UNGUARDED in os.environ and getattr(multiprocessing.current_process(), "_inheriting", False):
        Path(os.environ[UNGUARDED]).touch()
        os._exit(1)


@contextmanager
def connected(workers: int | None, scheduler: str | None, jobs: int) -> Iterator["Client"]:
    """A client of `scheduler`, or else of as many new workers as there are cores and `jobs`."""
    import dask.config
    from distributed import Client

    with ExitStack() as stack:
        stack.enter_context(dask.config.set(LEAN))
        address: Any = scheduler or stack.enter_context(_local_cluster(workers, jobs))
        try:
            client = stack.enter_context(Client(address, timeout=CONNECT_SECONDS, set_as_default=False))
            client.wait_for_workers(1, timeout=WORKER_SECONDS)
        except (OSError, ValueError) as error:
            raise InputError(
                f"No dask scheduler with a worker answers at {scheduler or 'this machine'} ({error}). "
                "Start them, or check the address."
            ) from error
        yield client


def _local_cluster(workers: int | None, jobs: int) -> Any:
    from dask.system import CPU_COUNT
    from distributed import LocalCluster

    with tempfile.TemporaryDirectory() as scratch:
        os.environ[UNGUARDED] = sign = os.path.join(scratch, "unguarded")
        try:
            return LocalCluster(
                n_workers=max(1, min(workers or CPU_COUNT, jobs)),
                threads_per_worker=1,
                host="127.0.0.1",
                dashboard_address=None,
                scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
                memory_limit=0,  # an equal share would kill a large movie while memory is free
                silence_logs=logging.CRITICAL,
                preload=[f"{__package__}.worker"],
            )
        except Exception:
            if not os.path.exists(sign):
                raise
        finally:
            del os.environ[UNGUARDED]
    raise SystemExit(
        'run_batch has to be called under `if __name__ == "__main__":`, because each worker imports your '
        "script. Put that line above the call, and indent what follows."
    )
