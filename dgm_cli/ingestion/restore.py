"""Importing what `store export --as jsonl` wrote."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

from dgm_cli.analysis.versions import warn_of_versions
from dgm_cli.arrays.file import ForeignFileError, NewerFileError
from dgm_cli.errors import DataError, MissingError, UsageError
from dgm_cli.ingestion.intake import admit_form
from dgm_cli.ingestion.tally import Tally
from dgm_cli.records import SILENT, STDIN, Reporter, counted
from dgm_cli.sources.limits import FileFault
from dgm_cli.sources.streams import unpacked
from dgm_cli.store.document_table import FORGOTTEN, FORMS, UNLABELLED, DocumentTable
from dgm_cli.store.exchange import Entry, Header, Pile, read_entry, read_header
from dgm_cli.store.label_table import LabelTable
from dgm_cli.store.readings import merged
from dgm_cli.store.transaction import Transaction, change_store

_PILE_SIZE = 1_000_000  # tokens
_REMEDY = "Nothing was imported. Export the store again."


def import_store(store: Path, file: str, reporter: Reporter = SILENT) -> Tally:
    """Add all of the export or none of it. Documents merge by identity, as in `ingest`."""
    with _opened(file) as stream:
        header = _header(stream, file)
        with (
            change_store(store, create=True) as transaction,
            reporter.progress("Importing", header.documents) as advance,
        ):
            warn_of_versions(transaction.manifest.analysis, f"the store {store}", reporter)
            warn_of_versions(header.analysis, f"the export {file}", reporter)
            _adopt_settings(transaction, header, file)
            merger = _Merger(transaction)
            for where, entry in _entries(stream, file, header.documents):
                merger.enter(entry, where)
                advance(1)
            tally = merger.commit()
    tally.report(store, reporter)
    return tally


@contextmanager
def _opened(file: str) -> Iterator[BinaryIO]:
    if file != STDIN and not Path(file).exists():
        raise MissingError(f"there is no file {file}. Write one with `dgm store export`.")
    with open(0 if file == STDIN else file, "rb", closefd=file != STDIN) as stream:
        try:
            yield unpacked(stream)
        except FileFault as fault:
            raise DataError(f"{file}: {fault} Nothing was imported.") from None


def _header(stream: BinaryIO, file: str) -> Header:
    try:
        return read_header(stream.readline())
    except ForeignFileError:
        raise DataError(
            f"{file} is not what `dgm store export --as jsonl` writes. "
            "Add other files with `dgm tokenize`."
        ) from None
    except NewerFileError as error:
        raise DataError(f"{file} was written by a newer dgm ({error}). Upgrade dgm.") from None
    except ValueError as error:
        raise DataError(f"{file}:1: {error}. {_REMEDY}") from None


def _entries(stream: BinaryIO, file: str, expected: int) -> Iterator[tuple[str, Entry]]:
    identities: set[str] = set()
    for number, line in enumerate(stream, 2):
        if line.isspace():
            continue
        try:
            entry = read_entry(line)
        except ValueError as error:
            raise DataError(f"{file}:{number}: {error}. {_REMEDY}") from None
        if entry.identity in identities:
            raise DataError(f"{file}:{number}: it repeats an earlier document. {_REMEDY}")
        identities.add(entry.identity)
        yield f"{file}:{number}", entry
    if len(identities) != expected:
        found = counted(len(identities), "document")
        raise DataError(f"{file} has {found}, and its first line says {expected:,}. {_REMEDY}")


def _adopt_settings(transaction: Transaction, header: Header, file: str) -> None:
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
        readings=merged(manifest.readings, header.readings),
    )


class _Merger:
    def __init__(self, transaction: Transaction) -> None:
        self._transaction = transaction
        self._stored = transaction.read_roster()
        self._positions = self._stored.positions()
        self._form = self._stored.any_form()
        self._labels = LabelTable(transaction.manifest.labels)
        self._added = DocumentTable.join([]).growable()
        self._pile = Pile()
        self._tally = Tally()

    def enter(self, entry: Entry, where: str) -> None:
        if entry.form is not self._form:
            admit_form(self._form, entry.form, where, self._transaction.path)
            self._form = entry.form
        stored, label = self._stored, self._labels.number(entry.label, where)
        position = self._positions.get(int(entry.identity, 16))
        if position is None:
            self._add(entry, label)
            self._tally.added += 1
        elif stored.digests[position] != int(entry.digest, 16):
            self._add(entry, stored.labels[position] if label == UNLABELLED else label)
            stored.labels[position] = FORGOTTEN
            self._tally.replaced += 1
            self._tally.displaced += int(stored.sources[position] != int(entry.source, 16))
        elif label in (UNLABELLED, stored.labels[position]):
            vouched, corrected = _vouch(entry)
            stored.vouched[position] |= vouched
            stored.corrected[position] |= corrected
            self._tally.known += 1
        else:
            stored.labels[position] = label
            stored.vouched[position], stored.corrected[position] = _vouch(entry)
            stored.stamps[position] = 0  # its file now says otherwise
            self._tally.relabelled += 1

    def commit(self) -> Tally:
        transaction = self._transaction
        transaction.add(*self._pile.finish())
        roster = DocumentTable.join([self._stored, DocumentTable.of(self._added)])
        transaction.manifest = replace(transaction.manifest, labels=tuple(self._labels.labels))
        transaction.commit(roster)
        return replace(self._tally, stored=int(roster.live.sum()))

    def _add(self, entry: Entry, label: int) -> None:
        identity, digest, source = (
            int(x, 16) for x in (entry.identity, entry.digest, entry.source)
        )
        values = identity, digest, label, FORMS.index(entry.form), entry.date, source, 0, 0
        for column, value in zip(self._added.values(), (*values, *_vouch(entry)), strict=True):
            column.append(value)
        self._pile.add(entry)
        if self._pile.size >= _PILE_SIZE:
            self._transaction.add(*self._pile.finish())
            self._pile = Pile()


def _vouch(entry: Entry) -> tuple[bool, bool]:
    """`vouched` and `corrected`, made consistent, since an export may have been edited."""
    vouched = entry.vouched and entry.label is not None
    return vouched, vouched and entry.corrected
