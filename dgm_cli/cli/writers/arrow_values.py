"""The rows of a Parquet file, as values that JSON or a spreadsheet can hold."""

import base64
import datetime
import math
from decimal import Decimal
from typing import Any

import pyarrow as pa

from dgm_cli.sources.json_text import Number


def plain_rows(batch: pa.RecordBatch, keeps_dates: bool) -> list[tuple[Any, ...]]:
    return list(zip(*(_values(column, keeps_dates) for column in batch.columns), strict=True))


def _values(column: pa.Array, keeps_dates: bool) -> list[Any]:
    if pa.types.is_string(column.type) or pa.types.is_large_string(column.type):
        return list(column.to_pylist())
    if pa.types.is_floating(column.type):  # by way of text, so that a float32's 0.1 stays 0.1
        column = column.cast(pa.string()).cast(pa.float64())
    try:
        values = column.to_pylist()
    except (ValueError, OverflowError):  # Python's dates have no nanoseconds, and end at 9999
        values = column.cast(_with_dates_as_text(column.type)).to_pylist()
    # A spreadsheet has no time zones.
    if keeps_dates and pa.types.is_temporal(column.type) and not getattr(column.type, "tz", None):
        return list(values)
    return list(map(_plain, values))


def _with_dates_as_text(kind: pa.DataType) -> pa.DataType:
    if pa.types.is_struct(kind):
        return pa.struct([field.with_type(_with_dates_as_text(field.type)) for field in kind])
    if pa.types.is_map(kind):
        return pa.map_(_with_dates_as_text(kind.key_type), _with_dates_as_text(kind.item_type))
    if hasattr(kind, "value_type") and pa.types.is_nested(kind):
        return pa.large_list(_with_dates_as_text(kind.value_type))
    return pa.string() if pa.types.is_temporal(kind) else kind


def _plain(value: Any) -> Any:
    if value is None or isinstance(value, str | bool):
        return value
    if isinstance(value, float):  # JSON has no NaN and no infinity
        return Number(value) if math.isfinite(value) else None if math.isnan(value) else str(value)
    if isinstance(value, int | Decimal):
        return Number(value)
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    return value.isoformat() if isinstance(value, datetime.date | datetime.time) else str(value)
