"""Filling stores, and looking into them."""

import json

from dgm_cli.arrays.vocabulary import TermKind
from dgm_cli.ingestion.tokenize import tokenize
from dgm_cli.records import Source
from dgm_cli.sources.options import Inputs
from dgm_cli.store.snapshot import open_store

ROWS = "label,text\nham,lunch at noon\nham,see you at lunch\nspam,win cash now\nspam,cash prize\n"


def mail(body, headers=""):
    return f"From: ann@example.org\nTo: bo@example.org\nSubject: news\n{headers}\n{body}\n"


def maildir(dgm, name, *bodies):
    for part in ("cur", "new", "tmp"):
        (dgm.folder / name / part).mkdir(parents=True, exist_ok=True)
    return [dgm.write(f"{name}/cur/{body.replace(' ', '-')}:2,S", mail(body)) for body in bodies]


def inputs_of(*paths, label=None):
    return Inputs(tuple(Source(str(path), label) for path in paths))


def add_singly(dgm, count):
    """One commit for each document, without the cost of a process."""
    for number in range(count):
        path = dgm.write("single.csv", f"label,text\n{'ab'[number % 2]},word{number} common\n")
        tokenize(inputs_of(path), dgm.store)


def held(store):
    """`label: words` for each document, sorted."""
    with open_store(store) as snapshot:
        labels = [*snapshot.manifest.labels, "-"]
        texts = snapshot.corpus().keep_kinds(TermKind.WORD, TermKind.CELL).tokens()
        codes = snapshot.documents.labels
    return sorted(f"{labels[n]}: {' '.join(text)}" for n, text in zip(codes, texts, strict=True))


def files(folder):
    """Every file's bytes, but for the lock's, which only names its last holder."""
    paths = (path for path in folder.rglob("*") if path.is_file() and path.name != "lock")
    return {str(path.relative_to(folder)): path.read_bytes() for path in paths}


def leftovers(store):
    manifest = store / "manifest.json"
    entries = json.loads(manifest.read_text())["segments"] if manifest.exists() else []
    named = {f"segments/{e[part]['name']}" for e in entries for part in ("segment", "roster")}
    return (
        files(store).keys()
        - named
        - {"manifest.json", "model.joblib", "senders.json", "senders.lock"}
    )
