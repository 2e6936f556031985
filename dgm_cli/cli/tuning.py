"""Settings of the whole process. The command line owns its process; the Python API does not."""

import gc
import os
from contextlib import suppress

_M_MMAP_THRESHOLD = -3  # glibc's number for this setting


def tune_process() -> None:
    """Call this before numpy is imported, and before any worker starts."""
    # Our own threads and workers use the cores. OpenBLAS's would only spin and slow the start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # If we are killed, the resource tracker frees the workers' locks, and need not warn of it.
    os.environ.setdefault("PYTHONWARNINGS", "ignore:resource_tracker")
    # Importing makes many objects and no garbage, so collect less often.
    gc.set_threshold(100_000)


def return_large_arrays_when_freed() -> None:
    """glibc otherwise keeps freed blocks of up to 32 MB, which adds to training's peak memory."""
    import ctypes

    with suppress(OSError, AttributeError):  # another C library
        ctypes.CDLL(None).mallopt(_M_MMAP_THRESHOLD, 4 << 20)
