"""Summaries, warnings and progress bars, all on standard error."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from threading import Lock
from typing import TYPE_CHECKING, ClassVar

from dgm_cli.cli.escaping import printable
from dgm_cli.records import Reporter

if TYPE_CHECKING:
    from rich.progress import Progress

_BAR_DELAY = 0.4  # seconds; a quicker step shows no bar


def warn(message: str) -> None:
    print(f"dgm: warning: {printable(message)}", file=sys.stderr)


class ConsoleReporter(Reporter):
    _bar: ClassVar["Progress | None"] = None  # a terminal has room for one

    def __init__(self, quiet: bool) -> None:
        self.is_quiet = quiet

    def note(self, message: str) -> None:
        if not self.is_quiet:
            print(printable(message), file=sys.stderr)

    def warn(self, message: str) -> None:
        warn(message)

    @contextmanager
    def progress(self, activity: str, total: float | None) -> Iterator[Callable[[float], None]]:
        if self.is_quiet or not sys.stderr.isatty():
            yield lambda amount: None
            return
        started, done, lock = time.monotonic(), 0.0, Lock()
        bar: Progress | None = None

        def advance(amount: float) -> None:
            nonlocal done, bar
            with lock:  # solvers report from their threads
                done += amount
                if bar:
                    bar.update(bar.task_ids[0], completed=done)
                elif time.monotonic() - started > _BAR_DELAY and not ConsoleReporter._bar:
                    from dgm_cli.cli.progress_bar import progress_bar

                    bar = ConsoleReporter._bar = progress_bar(activity, total, done, started)
                    showing.callback(setattr, ConsoleReporter, "_bar", None)
                    showing.enter_context(bar)

        with ExitStack() as showing:
            yield advance

    @classmethod
    def stop_progress(cls) -> None:
        """Remove the bar before results are printed to the same terminal."""
        if cls._bar:
            cls._bar.stop()
