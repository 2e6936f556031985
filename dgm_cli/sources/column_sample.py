"""What the columns of a sheet hold, to judge by its first rows."""

import re
from collections.abc import Sequence

from dgm_cli.sources.fasttext import PREFIX
from dgm_cli.sources.numbers import looks_numeric

NEARLY_ALL = 0.9

# A word's first letter, or two characters of a script without spaces.
_WORD = re.compile(r"[\u0e00-\u0eff\u3040-\u9fff]{2}|(?<!\S)[^\W\d_]")
_WORDS_OF_PROSE = 4  # in a filled cell, on average
_ROWS_FOR_PROSE = 100


class ColumnSample:
    def __init__(self, names: Sequence[str], rows: Sequence[list[str]]) -> None:
        self._positions = {name: index for index, name in enumerate(names)}
        self._rows = rows

    def values(self, name: str, rows: int | None = None) -> list[str]:
        """The filled cells, of all the rows or of so many."""
        index = self._positions[name]
        cells = (row[index].strip() for row in self._rows[:rows] if index < len(row))
        return list(filter(None, cells))

    def is_numeric(self, name: str) -> bool:
        values = self.values(name)
        return bool(values) and all(map(looks_numeric, values))

    def is_prose(self, name: str) -> bool:
        values = self.values(name, _ROWS_FOR_PROSE)
        words = sum(len(_WORD.findall(value, 0, 200)) for value in values)
        return words >= _WORDS_OF_PROSE * len(values) > 0

    def is_clearly_text(self, name: str, other: str) -> bool:
        """Whether this column is the text, given that one of the two is the label."""
        for column in (other, name):
            if {value[: len(PREFIX)] for value in self.values(column)} == {PREFIX}:
                return column == other
        length, other_length = self._mean_length(name), self._mean_length(other)
        much_longer = length > max(8 if self.is_numeric(other) else 30, 2 * other_length)
        more_varied = self.distinct_share(name) > NEARLY_ALL and self.distinct_share(other) <= 2 / 3
        return much_longer or (more_varied and length > other_length)

    def distinct_share(self, name: str) -> float:
        values = self.values(name)
        return len(set(values)) / (len(values) or 1)

    def _mean_length(self, name: str) -> float:
        values = self.values(name)
        return sum(map(len, values)) / (len(values) or 1)
