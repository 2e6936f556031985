"""The connection to a Dask cluster, and what is sent over it."""

import atexit
import logging
import os
import pickle
import re
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from importlib.util import find_spec
from typing import Any

from dgm_cli.errors import BusyError, UsageError
from dgm_cli.parallel.workers import Pool
from dgm_cli.version import __version__

_PATIENCE = 3  # seconds for the scheduler to answer, and then for it to have a worker
_GLANCE = 1  # seconds for the workers to say whether they have dgm
_LARGE_TASK = 100_000  # bytes, past which a task is sent once rather than with each item
_ADDRESS = re.compile(r"(?:(?:tcp|tls)://)?(?:[\w.-]+|\[[\da-fA-F:.]+\]):(\d{1,5})", re.ASCII)

_connected: dict[str, "Cluster"] = {}


def connect(address: str) -> "Cluster":
    """The process's one connection to this scheduler."""
    if address not in _connected or not _connected[address].is_open:
        _connected[address] = Cluster(address, _client(address))
    return _connected[address]


class Cluster:
    def __init__(self, address: str, client: Any) -> None:
        self._address, self._client = address, client
        self._last_sent: tuple[object, object] = (None, None)  # a task, and what stands for it

    @property
    def is_open(self) -> bool:
        return bool(self._client.status == "running")

    @contextmanager
    def pool(self, task: Callable[[Any], Any]) -> Iterator[Pool]:
        from joblib import Parallel, delayed, parallel_config

        from dgm_cli.parallel.dask_backend import WatchedBackend

        backend = WatchedBackend(self._client, self._address)
        with backend.watching():
            sent = self._send(task)
            with parallel_config(backend=backend):
                parallel = Parallel(return_as="generator", batch_size=1, pre_dispatch="all")

            def start(items: list[Any]) -> Any:
                return parallel(delayed(_perform)(sent, _Sealed(item)) for item in items)

            with parallel:
                yield Pool(backend.slots, start)

    def _send(self, task: Callable[[Any], Any]) -> object:
        """A large task goes as a future, which the scheduler can make again if a worker dies."""
        if self._last_sent[0] != task:
            sent: object = (sealed := _Sealed(task))
            if len(sealed.pickled) > _LARGE_TASK:
                sent = self._client.submit(_keep, sealed, pure=False)
            self._last_sent = task, sent
        return self._last_sent[1]


class _Sealed:
    """A value that only a worker with our version of dgm unpickles, and that only once."""

    def __init__(self, value: object) -> None:
        import cloudpickle

        self.version, self.pickled = __version__, cloudpickle.dumps(value)

    def __getstate__(self) -> dict[str, object]:
        return {"version": self.version, "pickled": self.pickled}

    @cached_property
    def value(self) -> Any:
        if self.version != __version__:
            raise UsageError(
                f"a worker of the cluster has dgm {__version__}, and this is dgm {self.version}. "
                "Install the same version on every machine, and restart the workers."
            )
        return pickle.loads(self.pickled)


_unsealing = threading.Lock()


def _perform(task: _Sealed, item: _Sealed) -> Any:
    with _unsealing:  # so that a worker's threads share one copy
        function = task.value
    return function(item.value)


def _keep(task: _Sealed) -> _Sealed:
    return task


def _client(address: str) -> Any:
    parts = _ADDRESS.fullmatch(address)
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
    _silence_dask()
    try:
        client = distributed.Client(address, timeout=_PATIENCE, set_as_default=False)
    except OSError as error:
        raise BusyError(
            f"no Dask scheduler answers at {address}. Check the address, and that it is running."
        ) from error
    except (TypeError, RuntimeError) as error:
        raise UsageError(
            f"Dask's configuration does not allow a connection to {address}. "
            "Check its settings distributed.comm.tls and require-encryption."
        ) from error
    atexit.register(client.close, _PATIENCE)
    # Else what any task prints or warns of would be repeated here, among our results.
    for topic in ("print", "warn"):
        client.subscribe_topic(topic, lambda event: None)
    _check_workers(client, address)
    return client


def _check_workers(client: Any, address: str) -> None:
    try:
        client.wait_for_workers(1, _PATIENCE)
    except OSError as error:
        raise BusyError(
            f"the cluster at {address} has no workers. Start some with `dask worker {address}`."
        ) from error
    # A task that a worker cannot import would bring it down. One too busy to answer is trusted.
    with suppress(TimeoutError):
        found = client.run(find_spec, "dgm_cli", on_error="ignore", callback_timeout=_GLANCE)
        if bare := [worker for worker, package in found.items() if package is None]:
            raise UsageError(
                f"the worker {min(bare)} has no dgm. "
                f"Install dgm {__version__}, with its `cluster` extra, on every machine."
            )


def _silence_dask() -> None:
    """We report its failures ourselves, in two lines."""
    if os.environ.get("DGM_DEBUG") == "1":
        return
    warnings.filterwarnings("ignore", module=r"(dask|distributed|tornado)\b")
    own = [name for name in logging.root.manager.loggerDict if name.startswith("distributed")]
    for name in (*own, "tornado", "tornado.application", "asyncio"):
        logger = logging.getLogger(name)
        logger.handlers, logger.propagate = [logging.NullHandler()], False
