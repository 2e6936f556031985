"""Checking the arguments of the Python API, as the command line checks its options.

Each check takes an argument's name and value, and returns the value in the plain type that the
command line would have passed. A model file holds no other type.
"""

import operator
import os
import reprlib
from collections.abc import Callable, Iterator
from enum import StrEnum
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from dgm_cli.errors import UsageError
from dgm_cli.files import user_path
from dgm_cli.ranges import Range, WholeRange

Value = TypeVar("Value")
Choice = TypeVar("Choice", bound=StrEnum)
Check = Callable[[str, Any], Value]


class ArgumentError(UsageError, TypeError, ValueError):
    """Callers may also catch it as either of Python's own errors for a bad argument."""


def refusal(name: str, value: object, wanted: str) -> ArgumentError:
    return ArgumentError(f"{name} cannot be {reprlib.repr(value)}. Give {wanted}.")


def flag(name: str, value: Any) -> bool:
    if not isinstance(value, int | np.integer | np.bool_) or value not in (0, 1):
        raise refusal(name, value, "True or False")
    return bool(value)


def text(name: str, value: Any) -> str:
    if not isinstance(value, str):
        raise refusal(name, value, "a string")
    return str.__str__(value)  # `str` gives the name of some enums' members, not their value


def path_text(name: str, value: Any) -> str:
    if not isinstance(value, str | bytes | os.PathLike) or "\0" in os.fsdecode(value):
        raise refusal(name, value, "a path, as a string or a Path")
    return text(name, os.fsdecode(value))


def path(name: str, value: Any) -> Path:
    return user_path(path_text(name, value))


def choice(kind: type[Choice]) -> Check[Choice]:
    def check(name: str, value: Any) -> Choice:
        if not isinstance(value, str) or value not in list(kind):
            raise refusal(name, value, f"one of: {', '.join(kind)}")
        return kind(text(name, value))

    return check


def whole(allowed: WholeRange) -> Check[int]:
    def check(name: str, value: Any) -> int:
        converted = _converted(operator.index, value)
        if converted is None or not allowed.allows(converted):
            raise refusal(name, value, allowed.wording)
        return converted

    return check


def number(allowed: Range, *, or_text: bool = False) -> Check[float]:
    """With `or_text`, a string such as "0.5" will do."""

    def check(name: str, value: Any) -> float:
        converted = _converted(float, value) if or_text or not isinstance(value, str) else None
        if converted is None or not allowed.allows(converted):
            raise refusal(name, value, allowed.wording)
        return converted

    return check


def optional(check: Check[Value]) -> Check[Value | None]:
    return lambda name, value: None if value is None else check(name, value)


def each(check: Check[Value], name: str, values: Any) -> Iterator[Value]:
    """Refuse at once what is no collection, and a bad item when its turn comes."""
    items = None if isinstance(values, str | bytes) else _converted(iter, values)
    if items is None:
        raise refusal(name, values, "a list, even for one item")
    return (check(f"{name}[{place}]", item) for place, item in enumerate(items))


def texts(name: str, values: Any) -> tuple[str, ...]:
    """One string stands for a list of one."""
    if isinstance(values, str):
        values = [values] if values else []
    return tuple(each(text, name, values))


def _converted(convert: Callable[[Any], Value], value: Any) -> Value | None:
    if isinstance(value, bool | np.bool_):  # which Python would take for 0 or 1
        return None
    try:
        return convert(value)
    except (TypeError, ValueError, OverflowError):
        return None
