"""Running a task on many items in other processes: on this machine, or on a Dask cluster.

joblib's loky and Dask each offer a `concurrent.futures` executor, and `Workers.map` drives either.
Every command imports this module, so what only workers need is imported on use.
"""

import atexit
import gc
import os
import pickle
import re
import signal
import threading
import time
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from dgm_cli.errors import BusyError, StorageError, UsageError
from dgm_cli.options import CLUSTER, JOBS
from dgm_cli.version import __version__

if TYPE_CHECKING:
    from concurrent.futures import Future

Item = TypeVar("Item")
Result = TypeVar("Result")

# Items that are sent ahead, besides the one that each worker is busy with. These limits bound
# the memory that waiting items and results take.
_AHEAD_PER_WORKER, _AHEAD_PER_WORKER_IF_BULKY, _MOST_AHEAD = 3, 1, 16


class NotHereError(Exception):
    """A worker lacks the file that this names, so the process that sent the task must run it."""


@dataclass(frozen=True)
class Workers:
    jobs: int | None = JOBS
    cluster: str | None = CLUSTER

    @property
    def cores(self) -> int:
        if self.jobs:
            return self.jobs
        if hasattr(os, "sched_getaffinity"):
            return len(os.sched_getaffinity(0))
        return os.cpu_count() or 1

    def connected(self) -> "Workers":
        """Connect now, so that an unreachable cluster stops a command before it does anything."""
        if self.cluster is not None:
            _cluster_at(self.cluster)
        return self

    def map(
        self, task: Callable[[Item], Result], items: Iterable[Item], *, bulky: bool = False
    ) -> Iterator[Result]:
        """Each item's result, in order, reading only a few items ahead, and fewer if `bulky`.

        As with the built-in, an error from the task or the items comes after the results before it.
        """
        if self.cluster:
            opening = _cluster_at(self.cluster).pool(_ReturningErrors(task))
        elif self.cores > 1 and _can_start_processes(self.cores):
            opening = _local_pool(_ReturningErrors(task), self.cores)
        else:
            yield from map(task, items)
            return
        with opening as pool:
            ahead = pool.size * (_AHEAD_PER_WORKER_IF_BULKY if bulky else _AHEAD_PER_WORKER)
            pending: deque[Future[Any]] = deque()
            reading_errors: list[Exception] = []
            for item in _until_error(items, reading_errors.append):
                pending.append(pool.submit(item))
                if len(pending) > pool.size + min(ahead, _MOST_AHEAD):
                    yield _result_of(pool.wait(pending.popleft()))
            while pending:
                yield _result_of(pool.wait(pending.popleft()))
        if reading_errors:
            raise reading_errors[0]


ALONE = Workers(jobs=1)


class _Pool(NamedTuple):
    """Workers that are ready to run one task."""

    size: int
    submit: Callable[[Any], "Future[Any]"]  # starts the task on an item
    wait: Callable[["Future[Any]"], Any]  # for what the task returns


def _until_error(items: Iterable[Item], on_error: Callable[[Exception], None]) -> Iterator[Item]:
    try:
        yield from items
    except Exception as error:  # noqa: BLE001
        on_error(error)


class _TaskError(NamedTuple):
    """An exception in parts, since one whose class has its own arguments cannot be unpickled."""

    kind: type[Exception]
    arguments: tuple[Any, ...]
    attributes: dict[str, Any]


@dataclass(frozen=True)
class _ReturningErrors:
    """Returns what its task raises, so that a future fails only if the workers themselves do."""

    task: Callable[[Any], Any]

    def __call__(self, item: Any) -> Any:
        try:
            return self.task(item)
        except Exception as error:  # noqa: BLE001
            import traceback

            error.add_note(f"On a worker:\n{traceback.format_exc()}")
            return _TaskError(type(error), error.__reduce__()[1], vars(error))  # type: ignore[arg-type]


def _result_of(returned: Any) -> Any:
    if not isinstance(returned, _TaskError):
        return returned
    kind, arguments, attributes = returned
    error = kind(*arguments) if kind.__module__ == "builtins" else kind.__new__(kind, *arguments)
    vars(error).update(attributes)
    raise error


# Workers on this machine

_PARENT_POLL_SECONDS = 0.2
_QUEUEING_SECONDS = 5
_WORKER_ENVIRONMENT = {"OPENBLAS_NUM_THREADS": "1"}  # the workers already fill the cores


def _can_start_processes(count: int) -> bool:
    """A worker of `multiprocessing.Pool` cannot, nor can a system without semaphores."""
    import joblib

    return bool(joblib.effective_n_jobs(count) > 1)


@contextmanager
def _local_pool(task: Callable[[Any], Any], size: int) -> Iterator[_Pool]:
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
        yield _Pool(size, submit, lambda future: future.result())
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


def _run_locally(task: Callable[[Item], Result], item: Item) -> Result:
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


# Workers on a Dask cluster

_CONNECT_SECONDS = 3  # for the scheduler to answer, and then for it to have a worker
_OUTAGE_SECONDS = 30  # without a worker or an answer; time enough for Dask to restart a worker
_LARGE_TASK_BYTES = 100_000  # a larger task is sent once, and not with each item
_ADDRESS = r"(?:(?:tcp|tls)://)?(?:[\w.-]+|\[[\da-fA-F:.]+\]):(\d{1,5})"

_clusters: dict[str, "_Cluster"] = {}
_unpickling = threading.Lock()


def _cluster_at(address: str) -> "_Cluster":
    """This process's one connection to the scheduler."""
    if address not in _clusters or not _clusters[address].is_connected:
        _clusters[address] = _Cluster(address)
    return _clusters[address]


class _Cluster:
    def __init__(self, address: str) -> None:
        self._address, self._client = address, _connect(address)
        self._last_task: object = None
        self._sent_task: object = None  # `_last_task` pickled, or a future of that
        self._check_workers()

    @property
    def is_connected(self) -> bool:
        return bool(self._client.status == "running")

    @contextmanager
    def pool(self, task: Callable[[Any], Any]) -> Iterator[_Pool]:
        executor = self._client.get_executor(pure=False)

        def submit(item: Any) -> Any:
            with self._explaining_failures():
                return executor.submit(_run_pickled, sent, _Pickled(item))

        sent = self._send(task)
        try:
            yield _Pool(max(1, self._count_threads()), submit, self._wait)
        finally:
            if self.is_connected:
                executor.shutdown(wait=False)  # cancels what is left

    def _send(self, task: Callable[[Any], Any]) -> object:
        """A large task goes as a future, which the scheduler can make again if a worker dies."""
        if task != self._last_task:
            self._sent_task = pickled = _Pickled(task)
            if len(pickled.content) > _LARGE_TASK_BYTES:
                with self._explaining_failures():
                    self._sent_task = self._client.submit(_keep, pickled, pure=False)
            self._last_task = task
        return self._sent_task

    def _wait(self, future: "Future[Any]") -> Any:
        """Dask itself would wait for ever for a worker to join."""
        from concurrent.futures import wait

        deadline = time.monotonic() + _OUTAGE_SECONDS
        while not wait([future], timeout=1).done:
            if self._count_threads():
                deadline = time.monotonic() + _OUTAGE_SECONDS
            elif not self.is_connected or time.monotonic() > deadline:
                raise self._lost()
        with self._explaining_failures():
            return future.result()

    def _count_threads(self) -> int:
        with suppress(Exception):  # Dask has many ways to say that it is not connected
            return int(sum(self._client.nthreads(callback_timeout=_OUTAGE_SECONDS / 3).values()))
        return 0

    @contextmanager
    def _explaining_failures(self) -> Iterator[None]:
        from concurrent.futures import CancelledError

        from distributed import KilledWorker

        try:
            yield
        except UsageError:  # a worker has another version of dgm
            raise
        except KilledWorker as error:
            raise BusyError(
                f"workers of the cluster at {self._address} keep dying. "
                "See their logs, give them more memory, and run the command again."
            ) from error
        except Exception as error:
            if isinstance(error, CancelledError) or not self.is_connected:
                raise self._lost() from error
            raise UsageError(
                f"the cluster at {self._address} cannot run dgm's tasks ({type(error).__name__}). "
                "Install the same dgm, Dask and Python on the scheduler and on every worker."
            ) from error

    def _lost(self) -> BusyError:
        return BusyError(
            f"the cluster at {self._address} has lost its scheduler or all its workers. "
            "Run the command again when it is back."
        )

    def _check_workers(self) -> None:
        from importlib.util import find_spec

        try:
            self._client.wait_for_workers(1, _CONNECT_SECONDS)
        except OSError as error:
            raise BusyError(
                f"the cluster at {self._address} has no workers. "
                f"Start some with `dask worker {self._address}`."
            ) from error
        # A task that a worker cannot import would bring it down. One too busy to answer is trusted.
        with suppress(TimeoutError):
            found = self._client.run(find_spec, "dgm_cli", on_error="ignore", callback_timeout=1)
            if lacking := [worker for worker, package in found.items() if package is None]:
                raise UsageError(
                    f"the worker {min(lacking)} has no dgm. "
                    f"Install dgm {__version__}, with its `cluster` extra, on every machine."
                )


def _connect(address: str) -> Any:
    parts = re.fullmatch(_ADDRESS, address, re.ASCII)
    if not parts or not 0 < int(parts[1]) < 2**16:
        raise UsageError(
            f"--cluster {address!r} is not a scheduler's address. "
            "Write it as `dask scheduler` prints it, such as tcp://HOST:8786."
        )
    try:
        import distributed
    except ImportError:
        raise UsageError(
            "--cluster needs Dask, which is not installed. "
            "In dgm's clone, run `pip install '.[cluster]'`, or the same with pipx or uv."
        ) from None
    if os.environ.get("DGM_DEBUG") != "1":
        _silence_dask()
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except OSError as error:
        raise BusyError(
            f"no Dask scheduler answers at {address}. Check the address, and that it is running."
        ) from error
    except (TypeError, RuntimeError) as error:
        raise UsageError(
            f"Dask's configuration does not allow a connection to {address}. "
            "Check its settings distributed.comm.tls and require-encryption."
        ) from error
    atexit.register(client.close, _CONNECT_SECONDS)
    # Otherwise the prints and warnings of any task on the cluster would appear among our results.
    for topic in ("print", "warn"):
        client.subscribe_topic(topic, lambda event: None)
    return client


def _silence_dask() -> None:
    """We report its failures ourselves, in one line."""
    import logging

    warnings.filterwarnings("ignore", module=r"(dask|distributed|tornado)\b")
    for name in ("distributed", "distributed.client", "tornado", "tornado.application", "asyncio"):
        logger = logging.getLogger(name)
        logger.handlers, logger.propagate = [logging.NullHandler()], False


class _Pickled:
    """A value that the scheduler passes on unread, and a worker unpickles once.

    The worker compares versions first, because another dgm might unpickle it wrongly.
    """

    def __init__(self, value: object) -> None:
        import cloudpickle

        self.version, self.content = __version__, cloudpickle.dumps(value)

    def __getstate__(self) -> dict[str, object]:
        return {"version": self.version, "content": self.content}  # without the cached `value`

    @cached_property
    def value(self) -> Any:
        if self.version != __version__:
            raise UsageError(
                f"a worker of the cluster has dgm {__version__}, and this is dgm {self.version}. "
                "Install the same version on every machine, and restart the workers."
            )
        return pickle.loads(self.content)


def _run_pickled(task: _Pickled, item: _Pickled) -> Any:
    with _unpickling:  # so that a worker's threads share one copy
        function = task.value
    return function(item.value)


def _keep(task: _Pickled) -> _Pickled:
    return task
