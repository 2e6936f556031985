"""What `lm-score` prints: a total, a row for each document, or the input's records."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from operator import attrgetter
from typing import TYPE_CHECKING

from dgm_cli.cli.escaping import printable
from dgm_cli.cli.output import Output, Row, RowWriter, print_rows
from dgm_cli.cli.record_output import RecordOutput
from dgm_cli.cli.writers.entries import AddedColumns, Entries, original_or_id
from dgm_cli.errors import DataError
from dgm_cli.options import FLAG, POSITIVE, option
from dgm_cli.records import Original

if TYPE_CHECKING:
    from dgm_cli.language.perplexity import Score

_RELEASED = {"tokens": int, "unknown": int, "cross_entropy": float, "perplexity": float}
_SCORES = _RELEASED | {"adjusted_perplexity": float}
_SCORES_AND_ID = _RELEASED | {"id": str} | _SCORES  # new fields are only ever appended


@dataclass(frozen=True)
class ScoreOutput:
    help_panel = Output.help_panel

    asked: RecordOutput
    each: bool = option(False, FLAG, "A row for each document, with its id.")
    max_perplexity: float | None = option(
        None, POSITIVE, "Give back only the records with an adjusted perplexity up to X.", "X"
    )

    @cached_property
    def output(self) -> RecordOutput:
        """A filter gives back records, unless it is asked for rows of scores."""
        is_filter = self.max_perplexity is not None and not self.each
        return replace(self.asked, keep_columns=True) if is_filter else self.asked

    @property
    def is_total(self) -> bool:
        return not (self.each or self.output.keep_columns)

    def write_total(self, score: "Score") -> None:
        self.output.stream(_SCORES, [[attrgetter(*_SCORES)(score)]])

    def write(self, batches: Iterable[list[tuple["Score", bool]]]) -> None:
        """Each score comes with whether its document is kept."""
        if not self.output.keep_columns:
            row_of = attrgetter(*_SCORES_AND_ID)
            rows = ([row_of(score) for score, is_kept in batch if is_kept] for batch in batches)
            self.output.stream(_SCORES_AND_ID, rows)
            return
        values_of = attrgetter(*_SCORES)
        entries: Entries = (
            [
                (
                    original_or_id(score.original, score.id or ""),
                    values_of(score) if is_kept else None,
                )
                for score, is_kept in batch
            ]
            for batch in batches
        )
        if self.asked == RecordOutput(Output()):  # nothing says what form the output takes
            self._write_like_grep(entries)
        else:
            self.output.give_back(AddedColumns(_SCORES), entries)

    def _write_like_grep(self, entries: Entries) -> None:
        """The first record decides whether the input is made of lines."""
        batches = filter(None, entries)
        first = next(batches, [])
        entries = chain([first], batches)
        readable = (original for original, _ in first if original.is_read)
        if (sample := next(readable, None)) and _line_of(sample) is not None:
            print_rows(
                _LineWriter(()), ([e for e in batch if e[1] is not None] for batch in entries)
            )
        else:
            self.output.give_back(AddedColumns(_SCORES), entries)


class _LineWriter(RowWriter):
    def _line(self, row: Row) -> str:
        original = row[0]
        if (line := _line_of(original)) is None:
            raise DataError(
                f"{original.path} is not made of lines, as the source before it is. "
                "Filter it on its own, or add --format jsonl."
            )
        return (printable(line) if self._to_terminal else line) + "\n"


def _line_of(original: Original) -> str | None:
    """A line of text or a JSON object as it was written, or None for any other record."""
    from dgm_cli.sources.json_text import JsonRecord, without_gaps

    if isinstance(original.record, JsonRecord):
        text = original.record.text
        return without_gaps(text) if "\n" in text else text
    is_line = original.header == ("text",) and not (original.delimiter or original.record)
    return original.cells[0] if is_line else None
