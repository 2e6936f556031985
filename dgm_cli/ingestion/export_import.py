"""`dgm store export` and `import`, and the JSON Lines format that they share.

That format is a header and then a line for each document. The lines hold terms rather than their
numbers, so an export does not depend on how segments are laid out.
"""

import bz2
import gzip
import json
import lzma
import math
import re
from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from itertools import count, pairwise
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from dgm_cli.arrays.corpus import Corpus
from dgm_cli.arrays.plain import from_plain, to_plain
from dgm_cli.arrays.strings import Strings
from dgm_cli.arrays.types import require
from dgm_cli.arrays.vocabulary import CELL_SEPARATOR, Vocabulary
from dgm_cli.choices import ExportFormat
from dgm_cli.errors import DataError, MissingError, UsageError
from dgm_cli.files import refuse_foreign, replacing
from dgm_cli.ingestion.count_matrix import libsvm_lines, write_npz
from dgm_cli.ingestion.summary import RunSummary
from dgm_cli.kernels.scanner import term_key
from dgm_cli.records import SILENT, STDIN, Analysis, Form, Layout, Reporter, counted
from dgm_cli.sources.detection import suffix
from dgm_cli.sources.limits import FileFault
from dgm_cli.sources.streams import BLOCK, unpacked
from dgm_cli.store.deduplication import Outcome
from dgm_cli.store.document_table import (
    FORGOTTEN,
    FORMS,
    UNLABELLED,
    DocumentTable,
    LabelTable,
    require_same_kind,
)
from dgm_cli.store.manifest import UsedSettings, merge_readings, readings_from_layout
from dgm_cli.store.snapshot import Snapshot, open_store
from dgm_cli.store.transaction import Transaction, change_store

_FORMAT, _VERSION = "dgm-export", 2
_KIND_LETTERS = "wpfc"  # indexed by `TermKind`
_HEX_63_BITS = re.compile("[0-7][0-9a-f]{15}")
_CELLS = {
    Form.TABLE: re.compile(f".*{CELL_SEPARATOR}.*", re.DOTALL),
    Form.VECTOR: re.compile(
        f"[0-9]{{1,18}}{CELL_SEPARATOR}-?[0-9]+(?:[.][0-9]+)?(?:e[+-]?[0-9]+)?"
    ),
}
_BATCH_TOKENS = 1_000_000  # imported at a time
_REMEDY = "Nothing was imported. Export the store again."

_BY_SUFFIX = {f".{form}": form for form in ExportFormat} | {".svm": ExportFormat.LIBSVM}
_SIGNATURES = {  # how an export begins; no other file is overwritten
    ExportFormat.JSONL: rb'(?:\xef\xbb\xbf)?\{\s*"format":\s*"dgm-export"',
    ExportFormat.NPZ: rb"(?s)PK\x03\x04.{26}format\.npy",
    ExportFormat.LIBSVM: rb'[-0-9.]+(?: [0-9]+:\S+)* # "',
}
_COMPRESSORS: dict[str, Callable[[BinaryIO], Any]] = {
    ".gz": lambda stream: gzip.GzipFile("", "wb", 6, stream, mtime=0),
    ".bz2": partial(bz2.BZ2File, mode="wb"),
    ".xz": partial(lzma.LZMAFile, mode="wb"),
}


@dataclass(frozen=True)
class ExportHeader:
    documents: int  # how many lines follow, which reveals a truncated export
    analysis: Analysis | None
    layout: Layout | None
    readings: tuple[UsedSettings, ...] = ()


@dataclass(frozen=True)
class ExportedDocument:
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


def _is_label(label: str) -> bool:
    return bool(label.strip()) and label.encode(errors="replace").decode() == label


def export_store(
    store: Path,
    destination: Path | BinaryIO,
    form: ExportFormat | None = None,
    reporter: Reporter = SILENT,
) -> None:
    """A file is replaced whole or not at all, and its name chooses the `form` if none is given."""
    ending = suffix(destination.name) if isinstance(destination, Path) else ""
    form = form or _BY_SUFFIX.get(ending, ExportFormat.JSONL)
    if form is ExportFormat.NPZ and not isinstance(destination, Path) and destination.isatty():
        raise UsageError("an npz file is not for a terminal. Name a file to write.")
    if isinstance(destination, Path):
        _check_destination(destination, form)
    target = _writing(destination) if isinstance(destination, Path) else nullcontext(destination)
    with open_store(store) as snapshot, target as stream:
        if form is ExportFormat.NPZ:
            write_npz(snapshot, stream)
        else:
            lines = _jsonl_lines if form is ExportFormat.JSONL else libsvm_lines
            with reporter.progress("Exporting", len(snapshot)) as advance:
                for line in lines(snapshot):
                    stream.write(line)
                    advance(1)
        stream.flush()
    unlabelled = int(np.count_nonzero(snapshot.roster.labels == UNLABELLED))
    left_out = unlabelled if form is ExportFormat.LIBSVM else 0
    if left_out:
        reporter.warn(f"left out {counted(left_out, 'document')}, since LIBSVM needs a label.")
    reporter.note(f"Exported {counted(len(snapshot) - left_out, 'document')} as {form}.")


def _check_destination(path: Path, form: ExportFormat) -> None:
    if form is ExportFormat.NPZ and path.suffix.lower() in _COMPRESSORS:
        raise UsageError(f"an npz file is compressed already. Leave {path.suffix} off {path}.")
    refuse_foreign(path, f"a dgm export as {form}", partial(_is_export, form))


def _is_export(form: ExportFormat, stream: BinaryIO) -> bool:
    try:
        return re.match(_SIGNATURES[form], unpacked(stream).read(BLOCK)) is not None
    except FileFault:
        return False


@contextmanager
def _writing(path: Path) -> Iterator[BinaryIO]:
    """Compresses as the file's name says."""
    with (
        replacing(path) as stream,
        _COMPRESSORS.get(path.suffix.lower(), nullcontext)(stream) as sink,
    ):
        yield sink


def _jsonl_lines(snapshot: Snapshot) -> Iterator[bytes]:
    manifest, table = snapshot.manifest, snapshot.roster
    header = ExportHeader(len(snapshot), manifest.analysis, manifest.layout, manifest.readings)
    yield _json_line({"format": _FORMAT, "version": _VERSION, **to_plain(header)})
    for number, (name, kinds, tokens) in enumerate(_texts(snapshot)):
        label = table.labels[number]
        document = ExportedDocument(
            name,
            None if label == UNLABELLED else manifest.labels[label],
            FORMS[table.forms[number]],
            float(table.dates[number]),
            f"{table.identities[number]:016x}",
            f"{table.digests[number]:016x}",
            f"{table.sources[number]:016x}",
            kinds,
            tokens,
            bool(table.vouched[number]),
            bool(table.corrected[number]),
        )
        yield _json_line(vars(document))


def _texts(snapshot: Snapshot) -> Iterator[tuple[str, str, list[str]]]:
    """Each document's name, kinds and tokens."""
    for segment in snapshot.segments():
        corpus = segment.corpus
        terms = np.array(list(corpus.vocabulary.terms), object)
        letters = np.frombuffer(_KIND_LETTERS.encode(), np.uint8)[corpus.vocabulary.kinds]
        for name, span in zip(segment.names, pairwise(corpus.offsets.tolist()), strict=True):
            numbers = corpus.sequence[slice(*span)]
            yield name, letters[numbers].tobytes().decode(), terms[numbers].tolist()


def _json_line(content: dict[str, Any]) -> bytes:
    # A file name's lone surrogate comes out as \udcxx, which is also how JSON escapes it.
    text = json.dumps(content, ensure_ascii=False, separators=(",", ":"))
    return text.encode(errors="backslashreplace") + b"\n"


def import_store(store: Path, file: str, reporter: Reporter = SILENT) -> None:
    """Add all of the export or none of it. Documents are matched by identity, as in `tokenize`."""
    with _opened(file) as stream:
        header = _read_header(stream, file)
        with (
            change_store(store, create=True) as transaction,
            reporter.progress("Importing", header.documents) as advance,
        ):
            _adopt_settings(transaction, header, file)
            run = _Import(transaction)
            for where, document in _read_documents(stream, file, header.documents):
                run.add_or_update(document, where)
                advance(1)
            summary = run.commit()
    summary.report(store, reporter)


@contextmanager
def _opened(file: str) -> Iterator[BinaryIO]:
    if file != STDIN and not Path(file).exists():
        raise MissingError(f"there is no file {file}. Write one with `dgm store export`.")
    with open(0 if file == STDIN else file, "rb", closefd=file != STDIN) as stream:
        try:
            yield unpacked(stream)
        except FileFault as fault:
            raise DataError(f"{file}: {fault} Nothing was imported.") from None


def _read_header(stream: BinaryIO, file: str) -> ExportHeader:
    try:
        content = _parse_object(stream.readline())
        require(content.pop("format", None) == _FORMAT, "it is something else")
    except ValueError:
        raise DataError(
            f"{file} is not what `dgm store export --as jsonl` writes. "
            "Add other files with `dgm tokenize`."
        ) from None
    version = content.pop("version", None)
    if isinstance(version, int) and version > _VERSION:
        raise DataError(
            f"{file} was written by a newer dgm (format {version}; this dgm reads {_VERSION}). "
            "Upgrade dgm."
        )
    try:
        require(version in range(1, _VERSION + 1), "its format is unknown")
        header = from_plain(ExportHeader, content)
        require(header.analysis or not header.documents, "it lacks the analysis")
    except ValueError as error:
        raise DataError(f"{file}:1: {error}. {_REMEDY}") from None
    return replace(header, readings=header.readings or readings_from_layout(header.layout))


def _read_documents(
    stream: BinaryIO, file: str, expected: int
) -> Iterator[tuple[str, ExportedDocument]]:
    """Each document, after its `FILE:LINE` for use in messages."""
    identities: set[str] = set()
    for number, line in enumerate(stream, 2):
        if line.isspace():
            continue
        try:
            document = from_plain(ExportedDocument, _parse_object(line))
            document.check()
        except ValueError as error:
            raise DataError(f"{file}:{number}: {error}. {_REMEDY}") from None
        if document.identity in identities:
            raise DataError(f"{file}:{number}: it repeats an earlier document. {_REMEDY}")
        identities.add(document.identity)
        yield f"{file}:{number}", document
    if len(identities) != expected:
        found = counted(len(identities), "document")
        raise DataError(f"{file} has {found}, and its first line says {expected:,}. {_REMEDY}")


def _parse_object(line: bytes) -> dict[str, Any]:
    try:
        content: dict[str, Any] = json.loads(line.decode("utf-8-sig"))
    except (ValueError, RecursionError):
        raise ValueError("it is cut short, or not JSON") from None
    require(isinstance(content, dict), "it is not a JSON object")
    return content


def _adopt_settings(transaction: Transaction, header: ExportHeader, file: str) -> None:
    manifest = transaction.manifest
    if manifest.analysis and header.analysis and manifest.analysis != header.analysis:
        raise UsageError(
            f"{file} was tokenized with other analysis options than the store {transaction.path}. "
            "Import it into a new store with --store."
        )
    transaction.manifest = replace(
        manifest,
        analysis=manifest.analysis or header.analysis,
        layout=manifest.layout or header.layout,
        readings=merge_readings(manifest.readings, header.readings),
    )


class _Import:
    """Merges exported documents into a store. Their duplicates are numbered already."""

    def __init__(self, transaction: Transaction) -> None:
        self._transaction = transaction
        self._stored = transaction.read_documents()
        self._positions = self._stored.positions()
        self._form = self._stored.any_form()
        self._labels = LabelTable(transaction.manifest.labels)
        self._added = DocumentTable.join([]).growable()
        self._tokens = _CorpusBuilder()
        self._outcomes: Counter[Outcome] = Counter()

    def add_or_update(self, document: ExportedDocument, where: str) -> None:
        if document.form is not self._form:
            require_same_kind(self._form, document.form, where, self._transaction.path)
            self._form = document.form
        stored, label = self._stored, self._labels.number(document.label, where)
        position = self._positions.get(int(document.identity, 16))
        if position is None:
            self._add(document, label)
            self._outcomes[Outcome.ADDED] += 1
        elif stored.digests[position] != int(document.digest, 16):
            self._add(document, stored.labels[position] if label == UNLABELLED else label)
            stored.labels[position] = FORGOTTEN
            is_edit = stored.sources[position] == int(document.source, 16)
            self._outcomes[Outcome.REPLACED if is_edit else Outcome.REPLACED_OTHER_SOURCE] += 1
        elif label in (UNLABELLED, stored.labels[position]):
            vouched, corrected = _vouches(document)
            stored.vouched[position] |= vouched
            stored.corrected[position] |= corrected
            self._outcomes[Outcome.KNOWN] += 1
        else:
            stored.labels[position] = label
            stored.vouched[position], stored.corrected[position] = _vouches(document)
            stored.stamps[position] = 0  # so that `tokenize` reads its file's label again
            self._outcomes[Outcome.RELABELLED] += 1

    def commit(self) -> RunSummary:
        transaction = self._transaction
        transaction.add(*self._tokens.finish())
        documents = DocumentTable.join([self._stored, DocumentTable.of(self._added)])
        transaction.manifest = replace(transaction.manifest, labels=tuple(self._labels.labels))
        transaction.commit(documents)
        return RunSummary(self._outcomes, stored=int(documents.live.sum()))

    def _add(self, document: ExportedDocument, label: int) -> None:
        identity, digest = int(document.identity, 16), int(document.digest, 16)
        form, source = FORMS.index(document.form), int(document.source, 16)
        # In the order of `COLUMNS`. The stamp is 0, since we have not read the document's file.
        row = identity, digest, label, form, document.date, source, 0, 0
        for column, value in zip(self._added.values(), row + _vouches(document), strict=True):
            column.append(value)
        self._tokens.add(document)
        if self._tokens.size >= _BATCH_TOKENS:
            self._transaction.add(*self._tokens.finish())
            self._tokens = _CorpusBuilder()


def _vouches(document: ExportedDocument) -> tuple[bool, bool]:
    """`vouched` and `corrected`, made consistent, since an export may have been edited."""
    vouched = document.vouched and document.label is not None
    return vouched, vouched and document.corrected


class _CorpusBuilder:
    """Collects the tokens of exported documents into a corpus."""

    def __init__(self) -> None:
        self._names: list[str] = []
        self._numbers: dict[tuple[str, str], int] = defaultdict(count().__next__)
        self._sequence = array("i")
        self._offsets = [0]

    @property
    def size(self) -> int:
        return len(self._sequence) + len(self._names)

    def add(self, document: ExportedDocument) -> None:
        terms = zip(document.tokens, document.kinds, strict=True)
        self._sequence.extend(map(self._numbers.__getitem__, terms))
        self._offsets.append(len(self._sequence))
        self._names.append(document.id)

    def finish(self) -> tuple[Corpus, Strings]:
        terms = [term for term, _ in self._numbers]
        kinds = [_KIND_LETTERS.index(letter) for _, letter in self._numbers]
        keys = np.array(list(map(term_key, terms, kinds)), np.uint64)
        vocabulary, numbers = Vocabulary.gather(keys, np.array(kinds, np.uint8), Strings.of(terms))
        corpus = Corpus(vocabulary, numbers[np.array(self._sequence)], np.array(self._offsets))
        return corpus, Strings.of(self._names)
