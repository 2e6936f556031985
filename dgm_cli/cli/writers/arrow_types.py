"""The Parquet type of a column that came from JSON or a sheet, found from all its values.

pyarrow's own guess sees one batch, takes `true` among floats for 1.0, and fails on other mixtures.
"""

import datetime
import math
from typing import Any

import pyarrow as pa

from dgm_cli.cli.output import as_text
from dgm_cli.sources.json_text import Number, json_text
from dgm_cli.sources.names import valid_text

_DEEPEST = 20  # Parquet's readers limit the nesting
_MOST_FIELDS = 2_000
_EXACT_IN_A_FLOAT = 2**53
_ARROW_TYPES = {
    bool: pa.bool_(),
    int: pa.int64(),
    float: pa.float64(),
    datetime.date: pa.date32(),
    datetime.datetime: pa.timestamp("us"),
    datetime.time: pa.time64("us"),
    datetime.timedelta: pa.duration("us"),
}


class ColumnType:
    """Show it every value with `add`, then ask for its `arrow_type`, and `convert` each value."""

    def __init__(self, depth: int = 0) -> None:
        self._depth = depth
        self._kind: type | None = None  # `object` if no one type holds all the values
        self._largest = 0  # whole number
        self._inner: dict[str, ColumnType] = {}  # an object's fields, or under "" a list's items

    def add(self, value: Any) -> None:
        if value is None or self._kind is object:
            return
        kind = self._kind_of_number(value) if type(value) is Number else type(value)
        if kind is not self._kind:
            self._kind = _common_kind(self._kind or kind, kind)
        if self._kind is float and self._largest > _EXACT_IN_A_FLOAT:
            self._kind = object
        elif self._kind in (dict, list):
            self._add_parts(value)

    @property
    def is_mixed(self) -> bool:
        """Whether some values must become text although they are not."""
        return self._kind is object or any(inner.is_mixed for inner in self._inner.values())

    @property
    def arrow_type(self) -> pa.DataType:
        if self._kind is None:
            return pa.null()
        if self._kind is list:
            return pa.list_(self._inner.get("", ColumnType()).arrow_type)
        if self._kind is dict and self._inner:  # Parquet has no struct without fields
            return pa.struct([(valid_text(k), each.arrow_type) for k, each in self._inner.items()])
        return _ARROW_TYPES.get(self._kind, pa.string())

    def convert(self, value: Any) -> Any:
        kind = self._kind
        if value is None or kind is None:
            return None
        if kind in (int, float):
            return kind(value)
        if kind is list:
            return [self._inner[""].convert(item) for item in value]
        if kind is dict and self._inner:
            return {valid_text(key): self._inner[key].convert(item) for key, item in value.items()}
        if kind is datetime.datetime and type(value) is datetime.date:
            return datetime.datetime.combine(value, datetime.time())
        if kind in _ARROW_TYPES:
            return value
        return valid_text(json_text(value) if isinstance(value, dict | list) else as_text(value))

    def _kind_of_number(self, spelled: Number) -> type:
        if not spelled.lstrip("-").isdecimal():
            return float if math.isfinite(float(spelled)) or "Inf" in spelled else object
        if len(spelled) > 20 or not -(2**63) <= (whole := int(spelled)) < 2**63:
            return object
        self._largest = max(self._largest, abs(whole))
        return int

    def _add_parts(self, value: dict[str, Any] | list[Any]) -> None:
        for key, item in value.items() if isinstance(value, dict) else (("", v) for v in value):
            if key not in self._inner:
                if self._depth == _DEEPEST or len(self._inner) == _MOST_FIELDS:
                    self._kind = object
                    return
                self._inner[key] = ColumnType(self._depth + 1)
            self._inner[key].add(item)


def _common_kind(first: type, second: type) -> type:
    both = {first, second}
    if both == {int, float}:
        return float
    if both == {datetime.date, datetime.datetime}:
        return datetime.datetime
    return first if first is second else object
