"""How work runs: compiled kernels, threads and cancelling."""
