"""Records as JSON Lines. One that came as JSON goes out in its own text, with members appended."""

from functools import lru_cache

from dgm_cli.cli.escaping import json_line
from dgm_cli.cli.output import Row, RowWriter, json_object, unique_keys
from dgm_cli.cli.writers.entries import AddedColumns
from dgm_cli.cli.writers.fields import Fields
from dgm_cli.records import Original
from dgm_cli.sources.json_text import JsonRecord, json_text, members, without_gaps


class JsonRecordWriter(RowWriter):
    """Each row is an `Original` and the values to add."""

    def __init__(self, added: AddedColumns) -> None:
        super().__init__(())
        self._added = added
        self._fields = Fields()
        self._keys = lru_cache(maxsize=1_000)(self._find_keys)

    def _line(self, row: Row) -> str:
        original, values = row
        is_json = isinstance(original.record, JsonRecord)
        own, names = self._as_written(original.record) if is_json else self._encoded(original)
        ours = json_object(names, values)
        return json_line(f"{own[:-1]}, {ours[1:]}" if own[1:-1].strip() else ours) + "\n"

    def _as_written(self, record: JsonRecord) -> tuple[str, list[str]]:
        kept, names = self._keys(record.keys)
        text = record.text
        if len(kept) < len(record.keys):
            text = "{" + ", ".join(member for key, _, member in members(text) if key in kept) + "}"
        if "\n" in text or "\t" in text or "\r" in text:
            text = without_gaps(text)
        return text, names

    def _encoded(self, original: Original) -> tuple[str, list[str]]:
        header, values = self._fields.of(original)
        kept, names = self._keys(header)
        own = {key: values[number] for key, number in kept.items()}
        return json_text(own) if original.record else json_object(own, own.values()), names

    def _find_keys(self, header: tuple[str, ...]) -> tuple[dict[str, int], list[str]]:
        """The record's own keys with their positions, and ours."""
        kept = self._added.kept(header)
        own = unique_keys([header[number] for number in kept])
        return dict(zip(own, kept, strict=True)), self._added.names_beside(own)
