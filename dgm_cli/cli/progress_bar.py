"""The progress bar. It has its own module because Rich is slow to import."""

from rich.console import Console
from rich.filesize import decimal
from rich.progress import (
    BarColumn,
    Progress,
    ProgressColumn,
    Task,
    TaskProgressColumn,
    TextColumn,
    TimeRemainingColumn,
)
from rich.text import Text

from dgm_cli.records import READING


class _RateColumn(ProgressColumn):
    def render(self, task: Task) -> Text:
        rate = task.completed / (task.elapsed or 1)
        if task.description == READING:
            shown = decimal(int(rate))
        else:
            shown = f"{rate:.0%}" if task.total == 1 else f"{rate:,.1f}"
        return Text(f"{shown}/s", style="progress.data.speed")


def progress_bar(activity: str, total: float | None, done: float, started: float) -> Progress:
    bar = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        _RateColumn(),
        TimeRemainingColumn(),
        console=Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True),
        transient=True,
        redirect_stdout=False,
    )
    bar.add_task(activity, total=total, completed=int(done))
    bar.tasks[0].start_time = started
    return bar
