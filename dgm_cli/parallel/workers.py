"""ParallelOptions work over this machine's cores, or a Dask cluster, through joblib."""

import gc
import os
import signal
import threading
import time
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from functools import cache, partial
from itertools import islice
from typing import Any, NamedTuple, TypeVar

from dgm_cli.errors import StorageError

Item = TypeVar("Item")
Result = TypeVar("Result")

# Tasks in hand besides one for each worker. They bound the memory that inputs and results take.
_SPARE_FOR_EACH, _SPARE_IF_BULKY, _MOST_SPARE = 3, 1, 16
_PARENT_POLL = 0.2  # seconds


class NotHereError(Exception):
    """A worker lacks the file that this names, so the process that sent the task must do it."""


class Pool(NamedTuple):
    size: int
    start: Callable[[list[Any]], Generator[Any, None, None]]  # sets a task going on these items
    depth: int = 1  # how many such windows may run at once; with two, no worker waits between them
    starting: Callable[[], AbstractContextManager[None]] = nullcontext  # surrounds each `start`


@dataclass(frozen=True)
class Workers:
    jobs: int | None = None  # None for every core that this process may use
    cluster: str | None = None  # a Dask scheduler's address

    @property
    def cores(self) -> int:
        if self.jobs:
            return self.jobs
        if hasattr(os, "sched_getaffinity"):
            return len(os.sched_getaffinity(0))
        return os.cpu_count() or 1

    def reached(self) -> "Workers":
        """Connect now, so that a cluster out of reach stops a command before it does anything."""
        if self.cluster is not None:
            from dgm_cli.parallel.cluster import connect

            connect(self.cluster)
        return self

    def map(
        self, task: Callable[[Item], Result], items: Iterable[Item], *, bulky: bool = False
    ) -> Iterator[Result]:
        """Each item's result from other processes, in order, reading only a little ahead.

        As with the built-in, an error from the task or the items comes after the results before it.
        """
        if self.cores == 1 and not self.cluster:
            yield from map(task, items)
            return
        with self._pool(_Guarded(task)) as pool:
            spare = pool.size * (_SPARE_IF_BULKY if bulky else _SPARE_FOR_EACH)
            in_hand = pool.size + min(spare, _MOST_SPARE)
            reading = _Windows(items, in_hand)
            started: deque[Generator[Any, None, None]] = deque()
            try:
                while (window := reading.take()) or started:
                    if len(started) == pool.depth or not window:
                        yield from map(_returned, started[0])
                        started.popleft()
                    if window:
                        with pool.starting():  # a Ctrl-C that it holds finds the tasks in `started`
                            started.append(pool.start(window))
            finally:
                with warnings.catch_warnings(action="ignore"):  # that results go unused
                    for running in started:
                        running.close()
        if reading.error:
            raise reading.error

    def _pool(self, task: Callable[[Any], Any]) -> AbstractContextManager[Pool]:
        if not self.cluster:
            return _local_pool(task, self.cores)
        from dgm_cli.parallel.cluster import connect

        return connect(self.cluster).pool(task)


ALONE = Workers(jobs=1)


class _Windows:
    """Items a few at a time. An error ends them, and waits for its turn in `error`."""

    def __init__(self, items: Iterable[Any], size: int) -> None:
        self._items, self._size = iter(items), size
        self.error: Exception | None = None

    def take(self) -> list[Any]:
        window = []
        try:
            for item in islice(self._items, self._size):
                window.append(item)  # `list` would lose those before an error
        except Exception as error:  # noqa: BLE001
            self._items, self.error = iter(()), error
        return window


class _Failure(NamedTuple):
    """An error in parts, since one whose class has its own arguments cannot be unpickled."""

    kind: type[Exception]
    arguments: tuple[Any, ...]
    attributes: dict[str, Any]


@dataclass(frozen=True)
class _Guarded:
    """Returns what its task raises. Raised, joblib would drop the results of the other items."""

    task: Callable[[Any], Any]

    def __call__(self, item: Any) -> Any:
        try:
            return self.task(item)
        except Exception as error:  # noqa: BLE001
            import traceback

            error.add_note(f"On a worker:\n{traceback.format_exc()}")
            return _Failure(type(error), error.__reduce__()[1], vars(error))  # type: ignore[arg-type]


def _returned(outcome: Any) -> Any:
    if not isinstance(outcome, _Failure):
        return outcome
    kind, arguments, attributes = outcome
    error = kind(*arguments) if kind.__module__ == "builtins" else kind.__new__(kind, *arguments)
    vars(error).update(attributes)
    raise error


@contextmanager
def _local_pool(task: Callable[[Any], Any], size: int) -> Iterator[Pool]:
    from concurrent.futures import BrokenExecutor
    from multiprocessing import resource_tracker

    from joblib import Parallel, delayed
    from joblib.externals.loky.backend import resource_tracker as loky_tracker

    call = delayed(partial(_call_in, os.getcwd(), task))
    for tracker in (resource_tracker, loky_tracker):
        tracker.ensure_running()  # before `start`, as some versions unblock signals

    def start(items: list[Any]) -> Any:
        parallel = Parallel(
            size,
            return_as="generator",
            batch_size=1,
            pre_dispatch="all",
            max_nbytes=None,
            initializer=_end_with_parent,
            initargs=(os.getpid(),),
        )
        return parallel(map(call, items))

    try:
        with _quiet_manager():
            yield Pool(size, start, depth=2, starting=_holding_ctrl_c)
    except (BrokenExecutor, BrokenPipeError) as error:  # the second, if it died as it started
        raise StorageError(
            "a worker process was killed, perhaps for want of memory. Run again with fewer --jobs."
        ) from error


@contextmanager
def _holding_ctrl_c() -> Iterator[None]:
    """Ctrl-C reaches the whole group. Workers inherit this mask, and leave it to us to end them."""
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


@contextmanager
def _quiet_manager() -> Iterator[None]:
    """Having killed its workers, loky's thread may look up a task that it has just cancelled."""
    usual = threading.excepthook

    def hook(failure: threading.ExceptHookArgs) -> None:
        is_manager = failure.thread and failure.thread.name == "ExecutorManagerThread"
        if not (is_manager and failure.exc_type is KeyError):
            usual(failure)

    threading.excepthook = hook
    try:
        yield
    finally:
        threading.excepthook = usual


def _end_with_parent(parent: int) -> None:
    """A killed parent cannot end its workers, and they would hold its output open for minutes."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(_PARENT_POLL)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _call_in(folder: str, task: Callable[[Item], Result], item: Item) -> Result:
    os.chdir(folder)  # joblib keeps its workers, and the caller may have moved since they started
    result = task(item)
    _spare_imports_from_collection()
    return result


@cache
def _spare_imports_from_collection() -> None:
    """Or each full collection, and the last one, would go through all their objects."""
    gc.freeze()
