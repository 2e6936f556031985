"""joblib's Dask backend, made to fail where it would wait for ever."""

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future
from contextlib import contextmanager, suppress
from typing import Any

from distributed import KilledWorker
from joblib._dask import DaskDistributedBackend

from dgm_cli.errors import BusyError, DgmError, UsageError

_PATIENCE = 30  # seconds without a worker or an answer, in which a nanny may restart one


class WatchedBackend(DaskDistributedBackend):  # type: ignore[misc]
    """joblib hears nothing of a task that Dask gave up on, nor of a cluster that has gone."""

    def __init__(self, client: Any, address: str) -> None:
        super().__init__(client=client)
        self._address = address
        self._awaited: list[Callable[[object], None]] = []
        self.slots = max(2, self._count_threads())  # given 1, joblib would do the work here

    def effective_n_jobs(self, n_jobs: int | None) -> int:
        return self.slots

    def start_call(self) -> None:
        self._awaited = []
        super().start_call()

    def submit(self, func: object, callback: Callable[[object], None]) -> Future[Any]:
        future: Future[Any] = super().submit(func, callback)

        def pass_on_failure(future: Future[Any]) -> None:
            if error := future.exception():
                callback(self._explained(error))

        self._awaited.append(callback)
        future.add_done_callback(pass_on_failure)
        return future

    def retrieve_result_callback(self, out: object) -> Any:
        if isinstance(out, BaseException):
            raise self._lost() if isinstance(out, CancelledError) else out
        return super().retrieve_result_callback(out)

    @contextmanager
    def watching(self) -> Iterator[None]:
        done = threading.Event()
        threading.Thread(target=self._watch, args=[done], daemon=True).start()
        try:
            yield
        finally:
            done.set()

    def _watch(self, done: threading.Event) -> None:
        last_seen = time.monotonic()
        while not done.wait(1):
            if self._count_threads():
                last_seen = time.monotonic()
            elif self.client.status != "running" or time.monotonic() > last_seen + _PATIENCE:
                for callback in self._awaited:
                    callback(self._lost())

    def _count_threads(self) -> int:
        with suppress(Exception):  # Dask has many ways to say that it is not connected
            return int(sum(self.client.nthreads(callback_timeout=_PATIENCE / 3).values()))
        return 0

    def _lost(self) -> DgmError:
        return BusyError(
            f"the cluster at {self._address} has lost its scheduler or all its workers. "
            "Run the command again when it is back."
        )

    def _explained(self, error: BaseException) -> DgmError:
        if isinstance(error, KilledWorker):
            return BusyError(
                f"workers of the cluster at {self._address} keep dying. "
                "See their logs, give them more memory, and run the command again."
            )
        return UsageError(
            f"the cluster at {self._address} cannot run dgm's tasks ({type(error).__name__}). "
            "Install the same dgm, Dask and Python on the scheduler and on every worker."
        )
