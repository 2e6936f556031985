"""What ARPA has no place for, kept in comment lines above `\\data\\`, which other programs skip."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from dgm_cli.arrays.plain import from_plain, to_plain
from dgm_cli.records import Analysis, Form, Layout

START, END, UNK, UPPER_UNK = b"<s>", b"</s>", b"<unk>", b"<UNK>"
MARK = b"# dgm: "
_LINE_LENGTH = 2000  # word lists are long, and SRILM and IRSTLM read lines into fixed buffers


@dataclass(frozen=True)
class Preamble:
    analysis: Analysis
    form: Form
    layout: Layout | None = None
    label: str | None = None
    adds_unk: bool = False  # `<unk>` is no word of the model, only what an unseen word costs

    def as_lines(self) -> bytes:
        text = json.dumps(to_plain(self), separators=(",", ":")).encode()
        starts = range(0, len(text), _LINE_LENGTH)
        return b"".join(MARK + text[start : start + _LINE_LENGTH] + b"\n" for start in starts)

    @staticmethod
    def from_lines(lines: Sequence[bytes]) -> "Preamble":
        """Raises `ValueError` if they are damaged."""
        text = b"".join(line.removeprefix(MARK).rstrip(b"\r\n") for line in lines)
        return from_plain(Preamble, json.loads(text))


# Another program's file is used as those programs use it: each line is a text, already cut into
# words. Some tools want it wrapped in sentence marks, which scoring adds anyway.
FOREIGN = Preamble(
    Analysis(pretokenized=True, stop_words=frozenset({START.decode(), END.decode()})), Form.ROW
)
