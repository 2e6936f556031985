"""Choosing where a task runs, and returning its results and errors in order."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from dgm_cli.options import CLUSTER, JOBS
from dgm_cli.parallel.cluster import cluster_at
from dgm_cli.parallel.local import can_start_processes, local_pool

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
            cluster_at(self.cluster)
        return self

    def map(
        self, task: Callable[[Item], Result], items: Iterable[Item], *, bulky: bool = False
    ) -> Iterator[Result]:
        """Each item's result, in order, reading only a few items ahead, and fewer if `bulky`.

        As with the built-in, an error from the task or the items comes after the results before it.
        """
        if self.cluster:
            opening = cluster_at(self.cluster).pool(_ReturningErrors(task))
        elif self.cores > 1 and can_start_processes(self.cores):
            opening = local_pool(_ReturningErrors(task), self.cores)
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
