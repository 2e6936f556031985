"""The keys of JSON records, as the columns of a sheet."""

from collections.abc import Set
from typing import Any

from dgm_cli.sources.json_paths import plain_words
from dgm_cli.sources.json_values import InvalidLine
from dgm_cli.sources.limits import FileFault
from dgm_cli.sources.names import column_name, valid_text

_DEEPEST_KEY = 4
_KEY_LIMIT = 2_000  # every row gets a cell for every key
_OUTER_KEY_LIMIT = 10_000  # characters, which the name of every key inside repeats


class KeyColumns:
    """The keys met so far. A nested key is `outer.inner`.

    Past its limits it raises or, if it is told which names are `needed`, adds only those.
    """

    def __init__(self, needed: Set[str] | None = None) -> None:
        self.header: list[str] = []
        self.names: list[str] = []
        self._needed = needed
        self._by_key: dict[str, int] = {}
        self._by_name: dict[str, int] = {}
        self._paths: set[int] = set()

    def cells(self, value: Any) -> list[str] | str:
        """A value's row, or why it has none."""
        if isinstance(value, InvalidLine):
            return value.reason
        if isinstance(value, str):
            value = {"text": value}
        if not isinstance(value, dict):
            return 'is not a JSON object. Write it as {"label": ..., "text": ...}.'
        cells = [""] * len(self.names)
        self._fill(cells, value, "", 1)
        return cells

    def column(self, name: str) -> int:
        """The index of a column, which is added as a path if no key has that name."""
        if name not in self._by_name:
            self._paths.add(self._index(name, name))
        return self._by_name[name]

    def is_path(self, index: int) -> bool:
        return index in self._paths

    def _fill(self, cells: list[str], members: dict[str, Any], prefix: str, depth: int) -> None:
        for key, value in members.items():
            if isinstance(value, dict):
                if len(key) > _OUTER_KEY_LIMIT and self._needed is None:
                    raise FileFault(
                        f"has an object under a key of more than {_OUTER_KEY_LIMIT:,} characters. "
                        "Shorten the key."
                    )
                if depth < _DEEPEST_KEY and len(key) <= _OUTER_KEY_LIMIT:
                    self._fill(cells, value, f"{prefix}{key}.", depth + 1)
                continue
            index = self._by_key.get(prefix + key)
            if index is None:
                if (index := self._add(prefix + key)) is None:
                    continue
                cells += [""] * (len(self.names) - len(cells))
            cells[index] = valid_text(value) if isinstance(value, str) else _cell(value)

    def _add(self, key: str) -> int | None:
        name = column_name(valid_text(key))
        if len(self._by_key) < _KEY_LIMIT:
            return self._by_key.setdefault(key, self._index(name, valid_text(key)))
        if self._needed is None:
            raise FileFault(f"has more than {_KEY_LIMIT:,} different keys. Keep only those needed.")
        return self._index(name, valid_text(key)) if name in self._needed else None

    def _index(self, name: str, written: str) -> int:
        index = self._by_name.setdefault(name, len(self.names))
        if index == len(self.names):
            self.header.append(written)
            self.names.append(name)
        return index


def _cell(value: Any) -> str:
    """A list becomes one line for each item."""
    return valid_text("\n".join(plain_words(value if isinstance(value, list) else [value])))
