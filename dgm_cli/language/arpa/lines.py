"""The lines of an ARPA file: one at a time in its head, and a block at a time in its sections."""

import codecs
import re
from collections.abc import Iterator
from io import BufferedReader
from itertools import chain
from pathlib import Path

from dgm_cli.compression import plain_blocks
from dgm_cli.errors import DataError
from dgm_cli.language.arpa.fields import Fields

MEND = "Mend the line, or write the file again."
COPY = "Copy or write the file again."

_BLOCK = 1 << 18  # bytes; also the longest line
_NEXT_HEADING = re.compile(rb"\n[ \t]*\\")


class ArpaLines:
    def __init__(self, stream: BufferedReader, path: Path) -> None:
        self.path = path
        self.number = 0  # of the last line that was taken
        self._blocks = _utf8_blocks(stream)
        self._text, self._place = b"", 0  # whole lines, and the start of those not yet taken
        self._unfinished = b""

    def error(self, problem: str, number: int | None = None) -> DataError:
        return DataError(f"{self.path}:{number or self.number}: {problem}")

    def next_line(self) -> bytes | None:
        """The next line that is not blank, or None at the end of the file."""
        while self._has_more():
            if (line := self._take(self._text.index(b"\n", self._place) + 1)).strip():
                return line
        return None

    def section(self) -> Iterator[Fields]:
        """All up to the next line that starts with a backslash."""
        while self._has_more():
            heading = _NEXT_HEADING.search(self._text, self._place - 1)
            first_number = self.number + 1
            yield Fields(self._take(heading.start() + 1 if heading else None), first_number)
            if heading:
                return

    def _take(self, stop: int | None) -> bytes:
        taken = self._text[self._place : stop]
        self._place += len(taken)
        self.number += taken.count(b"\n")
        return taken

    def _has_more(self) -> bool:
        while self._place == len(self._text):
            block = next(self._blocks, None)
            if block is None and not self._unfinished:
                return False
            text = self._unfinished + (b"\n" if block is None else block)
            if len(text) > _BLOCK and b"\n" not in text[-_BLOCK:]:
                text += b"\n"  # no ARPA line is so long, so let the reader refuse its start
            whole = text.rfind(b"\n") + 1
            # The line end in front lets one pattern find a heading on the first line too.
            self._text, self._place, self._unfinished = b"\n" + text[:whole], 1, text[whole:]
        return True


def shown(text: bytes) -> str:
    return f"`{text.strip()[:60].decode(errors='replace')}`"


def _utf8_blocks(stream: BufferedReader) -> Iterator[bytes]:
    blocks = plain_blocks(stream, stream.peek(), _BLOCK)
    first = next(blocks, b"")
    if first.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):  # from PowerShell's `>`
        return map(str.encode, codecs.iterdecode(chain([first], blocks), "utf-16", "replace"))
    return chain([first.removeprefix(codecs.BOM_UTF8)], blocks)
