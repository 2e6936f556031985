"""Workers on a Dask cluster."""

import atexit
import os
import pickle
import re
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any

from dgm_cli.errors import BusyError, UsageError
from dgm_cli.parallel.pool import Pool
from dgm_cli.version import __version__

if TYPE_CHECKING:
    from concurrent.futures import Future


_CONNECT_SECONDS = 3  # for the scheduler to answer, and then for it to have a worker
_OUTAGE_SECONDS = 30  # without a worker or an answer; time enough for Dask to restart a worker
_LARGE_TASK_BYTES = 100_000  # a larger task is sent once, and not with each item
_ADDRESS = r"(?:(?:tcp|tls)://)?(?:[\w.-]+|\[[\da-fA-F:.]+\]):(\d{1,5})"

_clusters: dict[str, "_Cluster"] = {}
_unpickling = threading.Lock()


def cluster_at(address: str) -> "_Cluster":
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
    def pool(self, task: Callable[[Any], Any]) -> Iterator[Pool]:
        executor = self._client.get_executor(pure=False)

        def submit(item: Any) -> Any:
            with self._explaining_failures():
                return executor.submit(_run_pickled, sent, _Pickled(item))

        sent = self._send(task)
        try:
            yield Pool(max(1, self._count_threads()), submit, self._wait)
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
