"""`dgm store import`: checking a JSON Lines export, and merging it into a store."""

import base64
import json
import math
import re
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from dgm_cli.analysis.versions import warn_of_versions
from dgm_cli.arrays.corpus import Corpus
from dgm_cli.arrays.plain import from_plain
from dgm_cli.arrays.strings import Strings
from dgm_cli.arrays.types import Array, require
from dgm_cli.arrays.vocabulary import CELL_SEPARATOR, Vocabulary
from dgm_cli.errors import DataError, MissingError, UsageError
from dgm_cli.ingestion.export import (
    EXPORT_FORMAT,
    EXPORT_VERSION,
    KIND_LETTERS,
    VECTOR_TYPE,
    ExportedDocument,
    ExportHeader,
)
from dgm_cli.ingestion.summary import RunSummary
from dgm_cli.kernels.scanner import term_key
from dgm_cli.labels import label_set
from dgm_cli.records import SILENT, STDIN, Form, Reporter, counted
from dgm_cli.sources.limits import FileFault
from dgm_cli.sources.streams import unpacked
from dgm_cli.store.deduplication import Outcome
from dgm_cli.store.document_table import (
    FORGOTTEN,
    FORMS,
    UNLABELLED,
    DocumentTable,
    require_same_kind,
)
from dgm_cli.store.label_table import label_table
from dgm_cli.store.manifest import merge_readings, readings_from_layout
from dgm_cli.store.senders import Senders, change_senders
from dgm_cli.store.transaction import Transaction, change_store

_HEX_63_BITS = re.compile("[0-7][0-9a-f]{15}")
_CELLS = {
    Form.TABLE: re.compile(f".*{CELL_SEPARATOR}.*", re.DOTALL),
    Form.VECTOR: re.compile(
        f"[0-9]{{1,18}}{CELL_SEPARATOR}-?[0-9]+(?:[.][0-9]+)?(?:e[+-]?[0-9]+)?"
    ),
}
_BATCH_TOKENS = 1_000_000  # imported at a time
_VECTOR_TOKENS = 100  # about what a vector weighs
_NO_VECTOR = np.empty(0, VECTOR_TYPE)
_REMEDY = "Nothing was imported. Export the store again."


def import_store(store: Path, file: str, reporter: Reporter = SILENT) -> None:
    """Add all of the export or none of it. Documents are matched by identity, as in `tokenize`."""
    with _opened(file) as stream:
        header, senders = _read_header(stream, file)
        with (
            change_store(store, create=True) as transaction,
            reporter.progress("Importing", header.documents) as advance,
        ):
            warn_of_versions(transaction.manifest.analysis, f"the store {store}", reporter)
            warn_of_versions(header.analysis, f"the export {file}", reporter)
            _adopt_settings(transaction, header, file)
            run = _Import(transaction)
            for where, document in _read_documents(stream, file, header):
                run.add_or_update(document, where)
                advance(1)
            if senders != Senders():
                with change_senders(store) as stored:
                    stored.merge(senders)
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


def _read_header(stream: BinaryIO, file: str) -> tuple[ExportHeader, Senders]:
    try:
        content = _parse_object(stream.readline())
        require(content.pop("format", None) == EXPORT_FORMAT, "it is something else")
    except ValueError:
        raise DataError(
            f"{file} is not what `dgm store export --as jsonl` writes. "
            "Add other files with `dgm tokenize`."
        ) from None
    version = content.pop("version", None)
    if isinstance(version, int) and version > EXPORT_VERSION:
        raise DataError(
            f"{file} was written by a newer dgm (format {version}; "
            f"this dgm reads {EXPORT_VERSION}). Upgrade dgm."
        )
    try:
        require(version in range(1, EXPORT_VERSION + 1), "its format is unknown")
        senders = Senders.from_json(content.pop("senders")) if "senders" in content else Senders()
        header = from_plain(ExportHeader, content)
        require(header.analysis or not header.documents, "it lacks the analysis")
    except ValueError as error:
        raise DataError(f"{file}:1: {error}. {_REMEDY}") from None
    return replace(header, readings=header.readings or readings_from_layout(header.layout)), senders


def _read_documents(
    stream: BinaryIO, file: str, header: ExportHeader
) -> Iterator[tuple[str, ExportedDocument]]:
    """Each document, after its `FILE:LINE` for use in messages."""
    identities: set[str] = set()
    expected, dimensions = header.documents, header.encoder.dimensions if header.encoder else 0
    for number, line in enumerate(stream, 2):
        if line.isspace():
            continue
        try:
            document = from_plain(ExportedDocument, _parse_object(line))
            _check(document)
            require(len(_vector_of(document)) == dimensions, "its vector does not fit the encoder")
        except ValueError as error:
            raise DataError(f"{file}:{number}: {error}. {_REMEDY}") from None
        if document.identity in identities:
            raise DataError(f"{file}:{number}: it repeats an earlier document. {_REMEDY}")
        identities.add(document.identity)
        yield f"{file}:{number}", document
    if len(identities) != expected:
        found = counted(len(identities), "document")
        raise DataError(f"{file} has {found}, and its first line says {expected:,}. {_REMEDY}")


def _check(document: ExportedDocument) -> None:
    label, form, kinds, tokens = document.label, document.form, document.kinds, document.tokens
    digests = document.identity, document.digest, document.source, document.sender
    require(all(map(_HEX_63_BITS.fullmatch, digests)), "a digest is malformed")
    require(0 <= document.edition <= 255, "its edition is out of range")
    require(math.isfinite(document.date), "its date is not finite")
    require(label is None or _is_label(label), "its label is blank or not Unicode")
    require(all(map(_is_label, document.labels or ())), "a label is blank or not Unicode")
    require(set(map(type, tokens)) <= {str} and all(tokens), "a token is no word")
    require(len(kinds) == len(tokens), "it does not have a kind for each token")
    allowed = "c" if form.is_tabular else KIND_LETTERS if form is Form.ROW else "wpf"
    require(set(kinds) <= set(allowed), "a kind is wrong")
    if "c" in kinds:
        cells = (token for token, kind in zip(tokens, kinds, strict=True) if kind == "c")
        pattern = _CELLS.get(form, _CELLS[Form.TABLE])
        require(all(map(pattern.fullmatch, cells)), "a cell is malformed")


def _vector_of(document: ExportedDocument) -> Array:
    if document.vector is None:
        return _NO_VECTOR
    try:
        vector = np.frombuffer(base64.b64decode(document.vector, validate=True), VECTOR_TYPE)
    except ValueError:
        raise ValueError("its vector is malformed") from None
    require((np.abs(vector) <= 1).all(), "its vector is out of range")
    return vector


def _label_of(document: ExportedDocument) -> str | None:
    return document.label if document.labels is None else label_set(document.labels)


def _is_label(label: str) -> bool:
    return bool(label.strip()) and label.encode(errors="replace").decode() == label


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
    if manifest.analysis and header.analysis and manifest.encoder != header.encoder:
        raise UsageError(
            f"{file} has vectors from {header.encoder or 'no encoder'}, and the store "
            f"{transaction.path} from {manifest.encoder or 'none'}. "
            "Import it into a new store with --store."
        )
    if header.multi_label and manifest.labels and not manifest.multi_label:
        raise UsageError(
            f"{file} has several labels a document, and the store {transaction.path} has one. "
            "Import it into a new store with --store."
        )
    transaction.manifest = replace(
        manifest,
        multi_label=manifest.multi_label or header.multi_label,
        analysis=manifest.analysis or header.analysis,
        encoder=manifest.encoder or header.encoder,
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
        self._labels = label_table(transaction.manifest)
        self._added = DocumentTable.join([]).growable()
        self._tokens = _CorpusBuilder()
        self._outcomes: Counter[Outcome] = Counter()

    def add_or_update(self, document: ExportedDocument, where: str) -> None:
        if document.form is not self._form:
            require_same_kind(self._form, document.form, where, self._transaction.path)
            self._form = document.form
        if document.labels is not None and not self._transaction.manifest.multi_label:
            raise DataError(f"{where} has a list of labels in a single-label export. {_REMEDY}")
        stored, label = self._stored, self._labels.number(_label_of(document), where)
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
            vouched, corrected = _confirmation(document)
            stored.vouched[position] |= vouched
            stored.corrected[position] |= corrected
            self._outcomes[Outcome.KNOWN] += 1
        else:
            stored.labels[position] = label
            stored.vouched[position], stored.corrected[position] = _confirmation(document)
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
        of_mail = *_confirmation(document), int(document.sender, 16), document.edition
        for column, value in zip(self._added.values(), row + of_mail, strict=True):
            column.append(value)
        self._tokens.add(document)
        if self._tokens.size >= _BATCH_TOKENS:
            self._transaction.add(*self._tokens.finish())
            self._tokens = _CorpusBuilder()


def _confirmation(document: ExportedDocument) -> tuple[bool, bool]:
    """`vouched` and `corrected`, made consistent, since an export may have been edited."""
    vouched = document.vouched and _label_of(document) is not None
    return vouched, vouched and document.corrected


class _CorpusBuilder:
    """Collects the tokens of exported documents into a corpus."""

    def __init__(self) -> None:
        self._names: list[str] = []
        self._numbers: dict[tuple[str, str], int] = defaultdict(count().__next__)
        self._sequence = array("i")
        self._offsets = [0]
        self._vectors: list[Array] = []

    @property
    def size(self) -> int:
        return len(self._sequence) + len(self._names) + _VECTOR_TOKENS * len(self._vectors)

    def add(self, document: ExportedDocument) -> None:
        terms = zip(document.tokens, document.kinds, strict=True)
        self._sequence.extend(map(self._numbers.__getitem__, terms))
        self._offsets.append(len(self._sequence))
        self._names.append(document.id)
        if document.vector:
            self._vectors.append(_vector_of(document))

    def finish(self) -> tuple[Corpus, Strings]:
        terms = [term for term, _ in self._numbers]
        kinds = [KIND_LETTERS.index(letter) for _, letter in self._numbers]
        keys = np.array(list(map(term_key, terms, kinds)), np.uint64)
        vocabulary, numbers = Vocabulary.gather(keys, np.array(kinds, np.uint8), Strings.of(terms))
        sequence, offsets = numbers[np.array(self._sequence)], np.array(self._offsets)
        vectors = np.array(self._vectors, np.float16) if self._vectors else None
        return Corpus(vocabulary, sequence, offsets, vectors), Strings.of(self._names)
