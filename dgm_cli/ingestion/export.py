"""`dgm store export`: the whole store as JSON Lines, or its count matrix as npz or LIBSVM.

JSON Lines has a header and then a line for each document. The lines hold terms rather than their
numbers, so an export does not depend on how segments are laid out.
"""

import base64
import bz2
import gzip
import json
import lzma
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, fields, replace
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from dgm_cli.arrays.plain import to_plain
from dgm_cli.choices import ExportFormat
from dgm_cli.errors import UsageError
from dgm_cli.files import refuse_foreign, replacing
from dgm_cli.ingestion.export_matrix import libsvm_lines, write_npz
from dgm_cli.labels import labels_in
from dgm_cli.records import SILENT, Analysis, EncoderId, Form, Layout, Reporter, counted
from dgm_cli.sources.detection import suffix
from dgm_cli.sources.limits import FileFault
from dgm_cli.sources.streams import BLOCK, unpacked
from dgm_cli.store.document_table import FORMS, UNLABELLED
from dgm_cli.store.manifest import UsedSettings
from dgm_cli.store.senders import Senders, read_senders
from dgm_cli.store.snapshot import Snapshot, open_store

EXPORT_FORMAT, EXPORT_VERSION = "dgm-export", 2
KIND_LETTERS = "wpfc"  # indexed by `TermKind`
VECTOR_TYPE = "<f2"

_BY_SUFFIX = {f".{form}": form for form in ExportFormat} | {".svm": ExportFormat.LIBSVM}
_SIGNATURES = {  # how an export begins; no other file is overwritten
    ExportFormat.JSONL: rb'(?:\xef\xbb\xbf)?\{\s*"format":\s*"dgm-export"',
    ExportFormat.NPZ: rb"(?s)PK\x03\x04.{26}format\.npy",
    ExportFormat.LIBSVM: rb'[-0-9.,]*(?: [0-9]+:\S+)* # (?:"|\["|\[\])',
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
    multi_label: bool = False
    encoder: EncoderId | None = field(default=None, metadata={"omit_none": True})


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
    tokens: list  # type: ignore[type-arg]  # of strings, which `import_` checks in bulk
    vouched: bool = False
    corrected: bool = False
    sender: str = f"{0:016x}"
    edition: int = 0
    labels: tuple[str, ...] | None = None  # only from a multi-label store, and `label` is then None
    vector: str | None = None  # only from a store with an encoder: `VECTOR_TYPE`, in base 64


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
            is_jsonl = form is ExportFormat.JSONL
            lines = _jsonl_lines(snapshot) if is_jsonl else libsvm_lines(snapshot, reporter)
            with reporter.progress("Exporting", len(snapshot)) as advance:
                for line in lines:
                    stream.write(line)
                    advance(1)
        stream.flush()
    unlabelled = int(np.count_nonzero(snapshot.documents.labels == UNLABELLED))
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
    manifest, table = snapshot.manifest, snapshot.documents
    settings = manifest.analysis, manifest.layout, manifest.readings, manifest.multi_label
    header = ExportHeader(len(snapshot), *settings, manifest.encoder)
    first_line = {"format": EXPORT_FORMAT, "version": EXPORT_VERSION, **to_plain(header)}
    senders = replace(read_senders(snapshot.path), sent_files={})  # those tell of this disk only
    yield _json_line(first_line | ({"senders": senders.to_json()} if senders != Senders() else {}))
    keys = [each.name for each in fields(ExportedDocument)]
    if not manifest.multi_label:
        keys.remove("labels")
    if not manifest.encoder:
        keys.remove("vector")
    for number, (name, kinds, tokens, vector) in enumerate(_texts(snapshot)):
        label = (
            None if table.labels[number] == UNLABELLED else manifest.labels[table.labels[number]]
        )
        document = ExportedDocument(
            name,
            None if manifest.multi_label else label,
            FORMS[table.forms[number]],
            float(table.dates[number]),
            f"{table.identities[number]:016x}",
            f"{table.digests[number]:016x}",
            f"{table.sources[number]:016x}",
            kinds,
            tokens,
            bool(table.vouched[number]),
            bool(table.corrected[number]),
            f"{table.senders[number]:016x}",
            int(table.editions[number]),
            tuple(labels_in(label)) if label and manifest.multi_label else None,
            vector,
        )
        yield _json_line({key: vars(document)[key] for key in keys})


def _texts(snapshot: Snapshot) -> Iterator[tuple[str, str, list[str], str | None]]:
    """Each document's name, kinds, tokens and vector."""
    for segment in snapshot.segments():
        corpus = segment.corpus
        terms = np.array(list(corpus.vocabulary.terms), object)
        letters = np.frombuffer(KIND_LETTERS.encode(), np.uint8)[corpus.vocabulary.kinds]
        spans = pairwise(corpus.offsets.tolist())
        for row, (name, span) in enumerate(zip(segment.names, spans, strict=True)):
            numbers, vector = corpus.sequence[slice(*span)], None
            if corpus.vectors is not None:
                vector = base64.b64encode(corpus.vectors[row].astype(VECTOR_TYPE)).decode()
            yield name, letters[numbers].tobytes().decode(), terms[numbers].tolist(), vector


def _json_line(content: dict[str, Any]) -> bytes:
    # A file name's lone surrogate comes out as \udcxx, which is also how JSON escapes it.
    text = json.dumps(content, ensure_ascii=False, separators=(",", ":"))
    return text.encode(errors="backslashreplace") + b"\n"
