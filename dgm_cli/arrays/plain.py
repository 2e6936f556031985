"""Frozen dataclasses to and from plain dicts, lists, numbers, strings and arrays.

A field may be a number, a string, an enum, an array, a tuple or another such dataclass.
Files hold only the plain form, so they name no class and survive any refactoring that keeps the
field names. A field that a file lacks takes its default, so a format can gain fields.
"""

import dataclasses
import math
import sys
from enum import Enum
from functools import cache
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar, Union, cast, get_args, get_origin, get_type_hints

import numpy as np

from dgm_cli.arrays.types import Array, require

Record = TypeVar("Record")

_LARGEST_INTEGER = 10**300  # a seed may be long, but every number must fit a float


def to_plain(value: object) -> Any:
    if dataclasses.is_dataclass(value):
        return {
            field.name: to_plain(item)
            for field in dataclasses.fields(value)
            if (item := getattr(value, field.name)) is not None or "omit_none" not in field.metadata
        }
    if isinstance(value, Enum):
        return value.value
    # Pickle writes a back-reference for an object that it has met before. Sharing one object for
    # each string and dtype makes equal models give equal bytes.
    if type(value) is str:
        return sys.intern(value)
    if isinstance(value, np.ndarray):
        return np.ascontiguousarray(value).view(value.dtype.str)
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, frozenset):  # of words: one string loads far faster than many
        return "\n".join(sorted(value))
    if isinstance(value, tuple):
        return [to_plain(item) for item in value]
    return value


def from_plain(kind: type[Record], plain: object) -> Record:
    """Raise `ValueError` unless `plain` has the fields and types that `kind` declares."""
    return cast(Record, _build(kind, plain))


def _build(hint: Any, plain: Any) -> Any:
    origin, arguments = get_origin(hint), get_args(hint)
    if hint == Array:
        return _expect(np.ndarray, plain)
    if origin in (Union, UnionType):
        return _build_any(arguments, plain)
    if origin is tuple:
        items = _expect(list, plain)
        hints = [arguments[0]] * len(items) if arguments[-1] is ... else arguments
        return tuple(_build(*pair) for pair in zip(hints, items, strict=True))
    if origin is frozenset:
        return frozenset(_expect(str, plain).split("\n")) - {""}
    if isinstance(hint, type) and dataclasses.is_dataclass(hint):
        return _build_dataclass(hint, _expect(dict, plain))
    if isinstance(hint, type) and issubclass(hint, Enum):
        return hint(_expect(str, plain))
    if origin is Literal:
        require(isinstance(plain, int | str) and plain in arguments, "a choice is unknown")
        return plain
    return _build_number(hint, plain) if hint in (int, float) else _expect(hint, plain)


def _build_number(kind: type, plain: Any) -> Any:
    if type(plain) is int:
        require(abs(plain) < _LARGEST_INTEGER, "a number is out of range")
        return kind(plain)
    require(kind is float and type(plain) is float, f"a value is no {kind.__name__}")
    require(not math.isnan(plain), "a number is undefined")
    return plain


def _build_any(hints: tuple[Any, ...], plain: Any) -> Any:
    if plain is None and NoneType in hints:
        return None
    *others, last = (hint for hint in hints if hint is not NoneType)
    for hint in others:
        try:
            return _build(hint, plain)
        except ValueError:
            continue
    return _build(last, plain)


def _build_dataclass(kind: type, plain: dict[str, Any]) -> Any:
    hints = _field_types(kind)
    require(plain.keys() <= hints.keys(), f"{kind.__name__} has unknown fields")
    fields = {name: _build(hints[name], value) for name, value in plain.items()}
    try:
        return kind(**fields)
    except TypeError:
        raise ValueError(f"{kind.__name__} lacks a field") from None


_field_types = cache(get_type_hints)


def _expect(kind: type[Record], plain: object) -> Record:
    require(isinstance(plain, kind), f"found {type(plain).__name__} where {kind.__name__} belongs")
    return cast(Record, plain)
