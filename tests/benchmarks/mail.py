"""Spam verdicts with no options, beside bogofilter's."""

import json
import re
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.metrics import roc_auc_score

from tests.benchmarks.bench import PeerMissingError, expect
from tests.benchmarks.copies import original_mails
from tests.benchmarks.measure import dgm, run
from tests.benchmarks.programs import Bogofilter
from tests.benchmarks.report import Target, say, table
from tests.corpora import lay_out_mail

_COLUMNS = ("Good mail called spam", "Spam caught %", "1−ROCA %", "Accuracy %")
_STYLES = ("d", ".1f", ".4f", ".2f")
_RELATIONS = "≤≥≤≥"
_BOUNDS = {
    "mixed": {"train-nb": (1, 92, 0.02, 96), "train-svm": (1, 94, 0.02, 98.5)},
    "cross": {"train-nb": (1, 50, 0.3, None), "train-svm": (1, 60, 0.25, None)},
}
_KEPT_FIELD = re.compile(
    rb"^(?:from|subject|mime-version|content-[\w-]+):.*\n(?:[ \t].*\n)*", re.I | re.M
)


class _Scored(NamedTuple):
    path: str
    score: float
    called_spam: bool  # the verdict
    likelier_spam: bool  # the label


def public_maildirs(bench):
    return bench.generated("mail", lambda folder: lay_out_mail(original_mails(bench), folder))


def whole(bench):
    _compare(bench, public_maildirs(bench), _BOUNDS)


def without_delivery_headers(bench):
    say("Only From, Subject and the MIME fields are left of each header.")
    mails = ((group, name, _stripped(content)) for group, name, content in original_mails(bench))
    _compare(bench, bench.generated("mail-stripped", partial(lay_out_mail, mails)), {})


def _stripped(content):
    end = re.search(rb"^\r?\n|\Z", content, re.M).start()
    return b"".join(_KEPT_FIELD.findall(content[:end])) + content[end:]


def _compare(bench, maildirs, bounds):
    rows, skipped = [], set()
    for split in ("mixed", "cross"):
        train, test = maildirs / split / "train", maildirs / split / "test"
        results = {name: _dgm(bench, name, train, test) for name in ("train-nb", "train-svm")}
        try:
            results["bogofilter"] = _bogofilter(bench, train, test)
        except PeerMissingError as reason:
            skipped.add(f"Skipped: {reason}.")
        for name, scored in results.items():
            expect(f"verdicts from {name}", len(scored), len(list(test.glob("*/cur/*"))))
            wanted = bounds.get(split, {}).get(name, [None] * len(_COLUMNS))
            rows.append((split, name, *map(_cell, _measures(scored), _STYLES, _RELATIONS, wanted)))
    table(("Split", "Filter", *_COLUMNS), rows)
    say("Accuracy is that of the likelier label; for bogofilter, of a score over 0.5.", *skipped)


def _cell(value, style, relation, bound):
    verdict = "" if bound is None else f" ({Target(relation, bound).judge(value)})"
    return f"{value:{style}}{verdict}"


def _dgm(bench, trainer, train, test):
    store = ("-s", bench.scratch() / "store")
    steps = [("tokenize", train), (trainer,), ("predict", test, "--format", "jsonl")]
    records = map(json.loads, run(*(dgm(*step, *store) for step in steps)).output.splitlines())
    return [
        _Scored(
            record["id"],
            record["scores"]["spam"] - record["scores"]["ham"],
            record["verdict"] == "spam",
            record["label"] == "spam",
        )
        for record in records
    ]


def _bogofilter(bench, train, test):
    peer = Bogofilter(bench)
    lines = run(*peer.training(train).steps, peer.scoring(test)).output.splitlines()
    scores = [(path, float(score)) for path, score in (line.rsplit(" ", 1) for line in lines)]
    return [_Scored(path, score, score >= peer.SPAM_CUTOFF, score > 0.5) for path, score in scores]


def _measures(scored):
    paths, scores, called, likelier = map(np.array, zip(*scored, strict=True))
    is_spam = np.array([Path(path).parents[1].name == "spam" for path in paths])
    return (
        called[~is_spam].sum(),
        100 * called[is_spam].mean(),
        100 * (1 - roc_auc_score(is_spam, scores)),
        100 * np.mean(likelier == is_spam),
    )


PARTS = {"mail.whole": whole, "mail.stripped": without_delivery_headers}
