"""A store as JSON Lines: a header, then one line for each document.

The lines hold terms rather than their numbers, so they outlive any change to the segments.
"""

import json
import math
import re
from array import array
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count, pairwise
from typing import Any

import numpy as np

from dgm_cli.arrays.corpus import Corpus
from dgm_cli.arrays.file import ForeignFileError, NewerFileError
from dgm_cli.arrays.plain import from_plain, to_plain
from dgm_cli.arrays.strings import Strings
from dgm_cli.arrays.types import require
from dgm_cli.arrays.vocabulary import CELL_SEPARATOR, Vocabulary
from dgm_cli.kernels.scanner import term_key
from dgm_cli.records import Analysis, Form, Layout
from dgm_cli.store.document_table import FORMS, UNLABELLED
from dgm_cli.store.readings import UsedSettings, from_layout
from dgm_cli.store.snapshot import Snapshot

_FORMAT, _VERSION = "dgm-export", 2
_KIND_LETTERS = "wpfc"  # by `TermKind`
_HEX_63_BITS = re.compile("[0-7][0-9a-f]{15}")
_CELLS = {
    Form.TABLE: re.compile(f".*{CELL_SEPARATOR}.*", re.DOTALL),
    Form.VECTOR: re.compile(
        f"[0-9]{{1,18}}{CELL_SEPARATOR}-?[0-9]+(?:[.][0-9]+)?(?:e[+-]?[0-9]+)?"
    ),
}


@dataclass(frozen=True)
class Header:
    documents: int  # how many lines follow, which tells a whole export from a cut one
    analysis: Analysis | None
    layout: Layout | None
    readings: tuple[UsedSettings, ...] = ()


@dataclass(frozen=True)
class Entry:
    """A document. Its digests are in hexadecimal, since many JSON tools round long numbers."""

    id: str
    label: str | None
    form: Form
    date: float
    identity: str
    digest: str
    source: str
    kinds: str  # a letter for each token
    tokens: list  # type: ignore[type-arg]  # of strings; `check` tests them all at once
    vouched: bool = False
    corrected: bool = False

    def check(self) -> None:
        digests = self.identity, self.digest, self.source
        require(all(map(_HEX_63_BITS.fullmatch, digests)), "a digest is malformed")
        require(math.isfinite(self.date), "its date is not finite")
        require(self.label is None or _is_label(self.label), "its label is blank or not Unicode")
        require(set(map(type, self.tokens)) <= {str} and all(self.tokens), "a token is no word")
        require(len(self.kinds) == len(self.tokens), "it does not have a kind for each token")
        require(set(self.kinds) <= set("c" if self.form.is_tabular else "wpf"), "a kind is wrong")
        if self.form.is_tabular:
            require(all(map(_CELLS[self.form].fullmatch, self.tokens)), "a cell is malformed")


def export_lines(snapshot: Snapshot) -> Iterator[bytes]:
    manifest, roster = snapshot.manifest, snapshot.roster
    header = Header(len(snapshot), manifest.analysis, manifest.layout, manifest.readings)
    yield _line({"format": _FORMAT, "version": _VERSION, **to_plain(header)})
    for number, (name, kinds, tokens) in enumerate(_texts(snapshot)):
        label = roster.labels[number]
        entry = Entry(
            name,
            None if label == UNLABELLED else manifest.labels[label],
            FORMS[roster.forms[number]],
            float(roster.dates[number]),
            f"{roster.identities[number]:016x}",
            f"{roster.digests[number]:016x}",
            f"{roster.sources[number]:016x}",
            kinds,
            tokens,
            bool(roster.vouched[number]),
            bool(roster.corrected[number]),
        )
        yield _line(vars(entry))


def read_header(line: bytes) -> Header:
    """Like `read_entry`, raises `ValueError` for a line that is not one."""
    try:
        content = _object(line)
        require(content.pop("format", None) == _FORMAT, "it is something else")
    except ValueError as error:
        raise ForeignFileError(error) from None
    version = content.pop("version", None)
    if isinstance(version, int) and version > _VERSION:
        raise NewerFileError(f"format {version}; this dgm reads {_VERSION}")
    require(version in range(1, _VERSION + 1), "its format is unknown")
    header = from_plain(Header, content)
    require(header.analysis or not header.documents, "it lacks the analysis")
    return replace(header, readings=header.readings or from_layout(header.layout))


def read_entry(line: bytes) -> Entry:
    entry = from_plain(Entry, _object(line))
    entry.check()
    return entry


class Pile:
    """Entries on their way back to being a corpus."""

    def __init__(self) -> None:
        self._names: list[str] = []
        self._numbers: dict[tuple[str, str], int] = defaultdict(count().__next__)
        self._sequence = array("i")
        self._offsets = [0]

    @property
    def size(self) -> int:
        return len(self._sequence) + len(self._names)

    def add(self, entry: Entry) -> None:
        terms = zip(entry.tokens, entry.kinds, strict=True)
        self._sequence.extend(map(self._numbers.__getitem__, terms))
        self._offsets.append(len(self._sequence))
        self._names.append(entry.id)

    def finish(self) -> tuple[Corpus, Strings]:
        terms = [term for term, _ in self._numbers]
        kinds = [_KIND_LETTERS.index(letter) for _, letter in self._numbers]
        keys = np.array(list(map(term_key, terms, kinds)), np.uint64)
        vocabulary, numbers = Vocabulary.gather(keys, np.array(kinds, np.uint8), Strings.of(terms))
        corpus = Corpus(vocabulary, numbers[np.array(self._sequence)], np.array(self._offsets))
        return corpus, Strings.of(self._names)


def _texts(snapshot: Snapshot) -> Iterator[tuple[str, str, list[str]]]:
    """Each document's name, kinds and tokens."""
    for segment in snapshot.segments():
        corpus = segment.corpus
        terms = np.array(list(corpus.vocabulary.terms), object)
        letters = np.frombuffer(_KIND_LETTERS.encode(), np.uint8)[corpus.vocabulary.kinds]
        for name, span in zip(segment.names, pairwise(corpus.offsets.tolist()), strict=True):
            numbers = corpus.sequence[slice(*span)]
            yield name, letters[numbers].tobytes().decode(), terms[numbers].tolist()


def _line(content: dict[str, Any]) -> bytes:
    # A file name's lone surrogate comes out as \udcxx, which is also how JSON escapes it.
    text = json.dumps(content, ensure_ascii=False, separators=(",", ":"))
    return text.encode(errors="backslashreplace") + b"\n"


def _object(line: bytes) -> dict[str, Any]:
    try:
        content: dict[str, Any] = json.loads(line.decode("utf-8-sig"))
    except (ValueError, RecursionError):
        raise ValueError("it is cut short, or not JSON") from None
    require(isinstance(content, dict), "it is not a JSON object")
    return content


def _is_label(label: str) -> bool:
    return bool(label.strip()) and label.encode(errors="replace").decode() == label
