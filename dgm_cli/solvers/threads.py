"""Running long fits side by side. The compiled loops let go of the interpreter's lock."""

from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from threading import Event, Lock
from typing import TypeVar

Task = TypeVar("Task")
Outcome = TypeVar("Outcome")

# A fit calls this often with how far it is, from 0 to 1. The call raises if the fit must stop.
Progress = Callable[[float], None]


def run_in_threads(
    fit: Callable[[Task, Progress], Outcome],
    tasks: Sequence[Task],
    jobs: int,
    advance: Callable[[float], None],
) -> list[Outcome]:
    """Fit each task, on threads that stop at their next report after a failure or Ctrl-C."""
    stopped, reporting = Event(), Lock()

    def run(task: Task) -> Outcome:
        reported = 0.0

        def progress(done: float) -> None:
            nonlocal reported
            if stopped.is_set():
                raise CancelledError
            if done > reported:
                with reporting:
                    advance((done - reported) / len(tasks))
                reported = done

        progress(0.0)
        outcome = fit(task, progress)
        progress(1.0)
        return outcome

    if not tasks:
        advance(1.0)
    if jobs == 1 or len(tasks) < 2:
        return [run(task) for task in tasks]
    with ThreadPoolExecutor(jobs) as pool:
        try:
            return list(pool.map(run, tasks))
        finally:
            stopped.set()
