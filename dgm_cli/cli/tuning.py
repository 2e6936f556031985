"""Settings of the whole process, which only the command line, its owner, may change."""

import gc
import os
from contextlib import suppress

_M_MMAP_THRESHOLD = -3
_MIB = 1 << 20


def tune_process() -> None:
    """Before numpy is imported, or any worker starts."""
    # Our own threads and workers use the cores; OpenBLAS's would only spin and slow the start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Each parcel needs the same buffers again, and fresh pages cost a twentieth of a worker's time.
    os.environ.setdefault("MALLOC_MMAP_THRESHOLD_", str(32 * _MIB))
    os.environ.setdefault("MALLOC_TRIM_THRESHOLD_", str(64 * _MIB))
    # If we are killed, the workers' helper tidies up after us, which is nothing to warn of.
    os.environ.setdefault("PYTHONWARNINGS", "ignore:resource_tracker")
    # Importing makes many objects and no garbage.
    gc.set_threshold(100_000)


def spare_the_last_collection() -> None:
    gc.freeze()


def return_large_arrays_when_freed() -> None:
    """glibc otherwise keeps blocks of up to 32 MB, a fifth of training's peak memory."""
    import ctypes

    with suppress(OSError, AttributeError):  # another C library
        ctypes.CDLL(None).mallopt(_M_MMAP_THRESHOLD, 4 * _MIB)
