"""The values in lists, arrays and the columns of data frames.

pandas, Polars and Arrow are known by what their objects offer, so none is ever imported.
"""

from collections.abc import Iterable, Iterator, Mapping, Set
from itertools import chain
from typing import Any

import numpy as np

from dgm_cli.options import TEXT, ArgumentError, bad_argument
from dgm_cli.sources.batches import BATCH_RECORDS
from dgm_cli.sources.names import valid_text
from dgm_cli.sources.numbers import format_number

_TO_LIST = ("tolist", "to_pylist", "to_list")  # pandas', Arrow's and Polars'


def offers(value: object, attribute: str) -> bool:
    """Asks the class, since a pandas Series has an attribute for each entry of its index."""
    return hasattr(type(value), attribute)


def is_table(value: Any) -> bool:
    """Whether it has columns. Looping over such a thing gives their names, or whole rows."""
    if isinstance(value, np.ndarray):
        return value.ndim > 1 or value.dtype.names is not None
    return isinstance(value, Mapping) or any(
        offers(value, attribute) for attribute in ("columns", "column_names", "toarray")
    )


def is_collection(value: object) -> bool:
    if isinstance(value, str | bytes | Mapping):
        return False
    return isinstance(value, Iterable) and getattr(value, "ndim", 1) != 0


def is_missing(value: Any) -> bool:
    """None, or what is not known to equal itself: NaN, NaT, pandas' NA, a masked entry."""
    if value is None or isinstance(value, str | int | np.bool_):
        return value is None
    differs = value != value
    return differs is True or differs is np.True_ or differs is value


def as_column(name: str, values: Any) -> Any:
    """Something that has a length and that `part_of` takes."""
    if not is_collection(values) or is_table(values) or isinstance(values, Set):
        raise bad_argument(name, values, "a list or a column, with one item for each document")
    return values if _is_array(values) else list(values)


def part_of(column: Any, start: int = 0, stop: int | None = None) -> list[Any]:
    """The values at these positions, whatever index the column has."""
    part = (column.iloc if offers(column, "iloc") else column)[start:stop]
    if str(getattr(part, "dtype", "")).lower() == "float32":
        part = np.asanyarray(part, np.float32)  # as Python's floats, 0.1 would gain digits
    elif isinstance(part, np.ndarray):
        return list(part)  # its `tolist` would turn dates into numbers
    elif method := next((name for name in _TO_LIST if offers(part, name)), None):
        part = getattr(part, method)()
    return list(part)


def each_text(name: str, texts: Any) -> Iterator[str]:
    """Refuses at once what is no column of texts, and a bad item when its turn comes."""
    if is_table(texts):
        raise ArgumentError(f"{name} cannot be {_instead_of_table(name, texts)}.")
    if _is_array(texts):
        column, starts = texts, range(0, len(texts), BATCH_RECORDS)
        texts = chain.from_iterable(part_of(column, n, n + BATCH_RECORDS) for n in starts)
    try:
        items = iter(None if isinstance(texts, str | bytes) else texts)  # type: ignore[arg-type]
    except TypeError:
        raise bad_argument(name, texts, "a list, even for one item") from None
    return (
        "" if is_missing(item) else valid_text(TEXT.check(f"{name}[{place}]", item))
        for place, item in enumerate(items)
    )


def cell_of(value: Any) -> str:
    """A value as a sheet has it. A list gives a line for each item."""
    if isinstance(value, str):
        return valid_text(str.__str__(value))  # `str` gives the name of some enums' members
    if type(value) is int:
        return str(value)
    if is_missing(value):
        return ""
    if isinstance(value, float):
        return format_number(float(value))
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if is_collection(value):
        return "\n".join(filter(None, map(cell_of, value)))
    return valid_text(str(value))


def _is_array(values: object) -> bool:
    if isinstance(values, np.ndarray):
        return values.ndim == 1
    can_slice = offers(values, "__len__") and offers(values, "__getitem__")
    return can_slice and any(offers(values, name) for name in _TO_LIST)


def _instead_of_table(name: str, table: Any) -> str:
    kind = type(table).__name__
    if isinstance(table, Mapping):
        what = f"a {kind}, whose keys would be taken for the texts. Give {name}.values()"
    elif getattr(table, "ndim", 0) > 1 and not offers(table, "columns"):
        what = f"an array of shape {table.shape}. Give one column, such as {name}[:, 0]"
    else:
        what = f'a {kind}, which has columns. Give the one with the text, such as {name}["text"]'
    return f"{what}; or, to read rows by their columns, call predict_frame"
