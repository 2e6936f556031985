"""The few hot loops. `name.py` holds the plain definition and `_name.pyx` its compiled twin.

Compiled loops check no bounds: their callers pass arrays that have been validated.
"""

from collections.abc import Callable
from importlib import import_module
from typing import Any, TypeVar, cast

Kernel = TypeVar("Kernel", bound=Callable[..., Any])

PLAIN_TWINS: dict[str, Callable[..., Any]] = {}


def compiled_twin(plain: Kernel) -> Kernel:
    """Replace this function by the compiled one of the same name, if that was built."""
    PLAIN_TWINS[plain.__name__] = plain
    package, _, module = plain.__module__.rpartition(".")
    try:
        return cast(Kernel, getattr(import_module(f"{package}._{module}"), plain.__name__))
    except ImportError:
        return plain
