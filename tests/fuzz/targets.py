"""What is fuzzed. Each target takes any bytes, and fails if a promise of the readers is broken."""

import csv
import gzip
import io
import json
import os
import tempfile
from contextlib import suppress
from functools import partial
from pathlib import Path

from dgm_cli.errors import DgmError
from dgm_cli.mime.markup import read_html
from dgm_cli.records import Document, Form, Layout, Source, SourceFile
from dgm_cli.sources.delimited import Dialect, RowSplitter
from dgm_cli.sources.listing import list_files
from dgm_cli.sources.mail import looks_like_mail, read_mail
from dgm_cli.sources.mbox import split_mbox
from dgm_cli.sources.options import InputFormat, ReadOptions
from dgm_cli.sources.reader import worker_batches
from tests.sources.forms import FORMS

# The first byte of a file's input chooses among these.
OPTIONS = [
    ReadOptions(needs_labels=True),
    ReadOptions(needs_labels=True, table=True),
    ReadOptions(needs_labels=True, label_column="2", text_columns=("1", "3")),
    ReadOptions(needs_labels=True, column_names=True, encoding="utf-16"),
    ReadOptions(needs_labels=True, column_names=False, lines=True),
    ReadOptions(trained_form=Form.ROW, trained_layout=Layout("1", None, ("2",)), keep_columns=True),
    ReadOptions(trained_form=Form.TABLE, trained_layout=Layout("label", "id", (), ("x", "y"))),
    ReadOptions(trained_form=Form.VECTOR),
    ReadOptions(needs_labels=True, input_format=InputFormat.FASTTEXT),
]
_ORIGIN = SourceFile("mail", Source("mail"), None, 0, 0.0, 0)
_SEPARATOR = b"From a@example.org Mon Jan  1 10:00:00 2024\n"


def read_file(name, data):
    """A file gives sound documents or a message, never a crash."""
    if not data:
        return
    with tempfile.TemporaryDirectory() as folder, suppress(DgmError):
        path = os.path.join(folder, name)
        Path(path).write_bytes(data[1:])
        for batch in worker_batches(list_files(Source(path)), OPTIONS[data[0] % len(OPTIONS)]):
            for record in batch.records():
                if isinstance(record, Document):
                    _check(record)


def quoting(data):
    """Whatever the standard library writes comes back."""
    rows = [row.split("\1") for row in data.decode("latin-1").replace("\r", "").split("\2")]
    written = io.StringIO()
    csv.writer(written, lineterminator="\n").writerows(rows)
    parts = RowSplitter([written.getvalue().split("\n")], Dialect(","))
    assert [cells for part in parts for _, cells in part] == rows


def mail(data):
    looks_like_mail(data)
    record = read_mail(data, "mail", _ORIGIN, None)
    if isinstance(record, Document):
        _check(record)


def html(data):
    page = read_html(data.decode(errors="replace"))
    "".join([page.text, *(link.target for link in page.links), *page.tags]).encode()


def mbox(data):
    """Splitting drops only blank space and the `>` of quoted lines, and keeps the order."""
    messages = list(split_mbox(io.BytesIO(_SEPARATOR + data)))
    lines = [line for line, _ in messages]
    assert lines == sorted(set(lines))
    kept = b"".join(raw for _, raw in messages)
    assert kept.translate(None, b"\r\n>") == (_SEPARATOR + data).translate(None, b"\r\n>")


def _check(document):
    pairs = [*document.fields, *document.cells]
    words = [document.full_text, document.label or "", document.key or ""]
    "".join([*words, *map("".join, pairs)]).encode()  # no lone surrogate
    assert document.label is None or document.label == document.label.strip() != ""
    assert all(value for _, value in document.cells)
    assert 0 <= document.digest < 1 << 63


def _file_seeds(*suffixes, more=()):
    contents = [content for name, (content, _) in FORMS.items() if name.endswith(suffixes)]
    raw = [c.encode() if isinstance(c, str) else c for c in [*contents, *more]]
    return [bytes([choice]) + content for content in raw for choice in range(len(OPTIONS))]


def _mail_seeds():
    data = Path(__file__).parents[1] / "data"
    return [
        path.read_bytes() for path in sorted([*data.glob("mail/*"), *data.glob("mail-*/*.eml")])
    ]


_TABLES = ["id;label;x;y\n1;a;1.234,5;n\n2;b;7;y\n3;a;1,234;\nTotal;;9;\n", "1,2,3\n4,5,6\n"]
_LINES = ["+1 qid:1 1:0.5 7:2e1 # note\n-1 2:1\n", "__label__a __label__b one\n__label__c two\n"]
_OBJECT = json.dumps({"id": 1, "label": ["a"], "x": 1.5, "y": {"z": None}, "text": "\ud800"})
_PAGE = b'<!--c--><style>p{}</style><p hidden>a&amp;&#x41;<a href="http://u@example.org/">b</a>'

# Name: the target, and inputs to start from.
TARGETS = {
    "csv": (partial(read_file, "a.csv"), _file_seeds(".csv", more=_TABLES)),
    "tsv": (partial(read_file, "a.tsv"), _file_seeds(".tsv", ".txt")),
    "json": (partial(read_file, "a.json"), _file_seeds(".json", ".jsonl", more=[_OBJECT])),
    "lines": (partial(read_file, "a.txt"), _file_seeds("fasttext.txt", more=_LINES)),
    "detection": (
        partial(read_file, "a"),
        _file_seeds("", more=[*_TABLES, *_LINES, gzip.compress(_SEPARATOR * 2)]),
    ),
    "quoting": (quoting, [b'a\1"b,\n"\2 "c']),
    "mail": (mail, _mail_seeds()),
    "html": (html, [_PAGE]),
    "mbox": (mbox, [b"Subject: a\n\n>From b\n\n" + _SEPARATOR + b"\nc\n"]),
}
