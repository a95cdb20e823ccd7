"""What dask runs first in each worker process that a batch starts itself."""

import signal

from ..io.failures import quiet_decoders


def dask_setup(worker: object) -> None:
    quiet_decoders()
    # Ctrl-C reaches every process of the terminal. The driver alone answers it, and stops its workers.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
