"""Worker processes on this machine, through joblib's loky."""

import gc
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from dgm_cli.errors import StorageError
from dgm_cli.parallel.pool import Pool

_PARENT_POLL_SECONDS = 0.2
_QUEUEING_SECONDS = 5
_WORKER_ENVIRONMENT = {
    "OPENBLAS_NUM_THREADS": "1",  # the workers already fill the cores
    # Otherwise glibc gives each batch's memory back, and the next takes it again page by page.
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(64 << 20),
}


def can_start_processes(count: int) -> bool:
    """A worker of `multiprocessing.Pool` cannot, nor can a system without semaphores."""
    import joblib

    return bool(joblib.effective_n_jobs(count) > 1)


@contextmanager
def local_pool(task: Callable[[Any], Any], size: int) -> Iterator[Pool]:
    """loky's workers, unlike the standard library's, do not run the caller's script again."""
    import multiprocessing

    # The separate `loky` package would displace this copy, and break a script's own use of joblib.
    from joblib.externals import loky

    # The first lock starts Python's resource tracker, which would later undo the mask in `submit`.
    multiprocessing.get_context("spawn").Lock()
    executor = loky.ProcessPoolExecutor(
        size,
        initializer=_exit_with_parent,
        initargs=(os.getpid(),),
        env=_WORKER_ENVIRONMENT | dict(os.environ),
    )
    latest = None

    def submit(item: Any) -> Any:
        nonlocal latest
        # Ctrl-C reaches the whole process group, and each worker would print a traceback. They
        # start here and inherit this mask, so they ignore it, and we end them below.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        try:
            latest = executor.submit(_run_locally, task, item)
            return latest
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    try:
        yield Pool(size, submit, lambda future: future.result())
        executor.shutdown()
    except (loky.BrokenProcessPool, BrokenPipeError) as error:  # the second, if it died at once
        raise StorageError(
            "a worker process was killed, perhaps for want of memory. Run again with fewer --jobs."
        ) from error
    finally:
        # joblib 1.6 prints a KeyError if the workers are killed before it has queued every item.
        deadline = time.monotonic() + _QUEUEING_SECONDS
        while latest and not (latest.running() or latest.done()) and time.monotonic() < deadline:
            time.sleep(0.01)
        executor.shutdown(kill_workers=True)


def _run_locally(task: Callable[[Any], Any], item: Any) -> Any:
    result = task(item)
    _freeze_imports()
    return result


# loky collects garbage every second. It need not search what the first task imported.
_freeze_imports = cache(gc.freeze)


def _exit_with_parent(parent: int) -> None:
    """A killed parent cannot end its workers, and they would hold its output open for ever."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(_PARENT_POLL_SECONDS)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
