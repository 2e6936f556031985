"""What `Workers.map` needs of its workers, wherever they run."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from concurrent.futures import Future


class Pool(NamedTuple):
    """Workers that are ready to run one task."""

    size: int
    submit: Callable[[Any], "Future[Any]"]  # starts the task on an item
    wait: Callable[["Future[Any]"], Any]  # for what the task returns
