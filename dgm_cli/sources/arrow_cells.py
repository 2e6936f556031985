"""Arrow's typed and nested values as the cells of a sheet, spelled as those of JSON are."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple
from uuid import UUID

import pyarrow as pa

from dgm_cli.labels import NO_LABELS

_ZERO_FRACTION = re.compile(r"\.0+(?![0-9])")
_LISTS = (
    pa.ListType,
    pa.LargeListType,
    pa.FixedSizeListType,
    pa.ListViewType,
    pa.LargeListViewType,
)
_BYTES = (pa.binary(), pa.large_binary(), pa.binary_view())


class Column(NamedTuple):
    """A field, or a member of the structs in it. A list gives a line for each item."""

    position: int  # of the field in the schema
    field: str
    keys: tuple[str, ...]  # the way down through its structs
    is_label: bool = False  # if so, an empty list says that no label applies
    classes: tuple[str, ...] = ()  # what the numbers from 0 stand for

    @property
    def name(self) -> str:
        return ".".join((self.field, *self.keys))

    def cells(self, batch: pa.RecordBatch) -> list[str]:
        """A null is blank."""
        index = batch.schema.get_field_index(self.field)  # -1 if two fields have that name
        return self._cells(batch.column(self.position if index < 0 else index), self.keys)

    def _cells(self, array: pa.Array, keys: Sequence[str]) -> list[str]:
        kind = array.type
        if isinstance(kind, pa.BaseExtensionType):
            if kind.extension_name == "arrow.uuid":
                return [str(UUID(bytes=id)) if id else "" for id in array.storage.to_pylist()]
            return self._cells(array.storage, keys)
        if isinstance(kind, pa.DictionaryType):
            return self._cells(array.dictionary_decode(), keys)
        if isinstance(kind, pa.MapType):
            entry = pa.struct([kind.key_field, kind.item_field])
            return self._cells(array.cast(pa.list_(entry)), keys)
        if isinstance(kind, _LISTS):
            items = iter(self._cells(array.flatten(), keys))
            return [self._joined(items, length) for length in array.value_lengths().to_pylist()]
        if isinstance(kind, pa.StructType):
            return self._cells(array.flatten()[kind.get_all_field_indices(keys[0])[0]], keys[1:])
        cells = _spelled(array)
        if self.classes:
            names = {"-1": ""} | {str(number): name for number, name in enumerate(self.classes)}
            return [names.get(cell, cell) for cell in cells]
        return cells

    def _joined(self, items: Iterator[str], length: int | None) -> str:
        lines = list(filter(None, islice(items, length or 0)))
        return NO_LABELS if self.is_label and length == 0 else "\n".join(lines)


def columns_of(schema: pa.Schema) -> list[Column]:
    return [
        Column(position, field.name, keys)
        for position, field in enumerate(schema)
        for keys in _paths(field.type)
    ]


def _paths(kind: pa.DataType) -> list[tuple[str, ...]]:
    if isinstance(kind, pa.BaseExtensionType):
        return _paths(kind.storage_type)
    if isinstance(kind, pa.MapType):
        return _paths(pa.struct([kind.key_field, kind.item_field]))
    if isinstance(kind, (*_LISTS, pa.DictionaryType)):
        return _paths(kind.value_type)
    if isinstance(kind, pa.StructType):
        return [(member.name, *path) for member in kind for path in _paths(member.type)]
    return [()]


def _spelled(array: pa.Array) -> list[str]:
    kind = array.type
    is_bytes = kind in _BYTES or pa.types.is_fixed_size_binary(kind)
    # By way of bytes, since old writers store text as such, and not all of it is valid UTF-8.
    values = (array if is_bytes else array.cast(pa.large_string())).cast(pa.large_binary())
    cells = [value.decode(errors="replace") if value else "" for value in values.to_pylist()]
    if pa.types.is_floating(kind):
        return ["" if cell == "nan" else cell for cell in cells]
    if pa.types.is_temporal(kind):
        return [_ZERO_FRACTION.sub("", cell) for cell in cells]
    return cells
