"""Accuracy and calibration with no options, on the eight text sets."""

from functools import partial
from statistics import mean

import numpy as np
import rjieba

from tests.benchmarks.bench import PeerMissingError, accuracy, hits, lines_of, remove
from tests.benchmarks.measure import peer_script, run
from tests.benchmarks.programs import fasttext
from tests.benchmarks.report import Target, figures, say, table

SETS = ("20ng", "r8", "mr", "subj", "trec", "sms", "zh_hotel", "zh_thucnews")
_TRAINERS = ("train-svm", "train-nb")
_SCRIPTS = {
    "MultinomialNB": "multinomial",
    "ComplementNB": "complement",
    "LinearSVC": "svm",
    "NBSVM": "nbsvm",
}
_FOR_CHINESE = {"LinearSVC with character pairs": "svm-characters"}
_BINS = 10


def text(bench):
    ours, errors, peers, skipped = {}, {}, {}, set()
    for name in SETS:
        ours[name], errors[name] = _ours(bench, bench.corpus(f"text/{name}"))
        peers[name] = _peers(bench, name, skipped)
    best = {name: max(peers[name].values()) for name in SETS}
    say("Test accuracy, %. The peers are given Chinese as rjieba's words.", *skipped)
    _by_set({name: ours[name] | peers[name] | {"Best peer": best[name]} for name in SETS}, ".2f")
    say(f"Expected calibration error of the likeliest label, in {_BINS} bins of equal width.")
    _by_set(errors, ".4f")
    lead = min(ours[name]["train-svm"] - best[name] for name in SETS)
    figures(
        ("`train-svm`, mean accuracy", _mean(ours, "train-svm"), Target("≥", 90.8)),
        ("`train-svm`, least lead over the best peer", lead, Target("≥", -1)),
        ("`train-svm`, accuracy on 20ng", ours["20ng"]["train-svm"], Target("≥", 86)),
        ("`train-nb`, mean accuracy", _mean(ours, "train-nb"), Target("≥", 88.3)),
        *(
            (f"`{t}`, mean calibration error", _mean(errors, t), Target("≤", 0.03))
            for t in _TRAINERS
        ),
    )


def _ours(bench, folder):
    accuracies, errors, test = {}, {}, folder / "test.tsv"
    for trainer in _TRAINERS:
        cost = run(*bench.whole_job(folder / "train.tsv", test, trainer).steps)
        accuracies[trainer] = accuracy(cost, test)
        errors[trainer] = _calibration_error([float(row[2]) for row in cost.rows], hits(cost, test))
    return accuracies, errors


def _peers(bench, name, skipped):
    folder, scripts = bench.corpus(f"text/{name}"), _SCRIPTS
    if name.startswith("zh_"):
        folder = bench.generated(f"{name}-words", partial(_cut_into_words, folder))
        scripts = _SCRIPTS | _FOR_CHINESE
    train, test = folder / "train.tsv", folder / "test.tsv"
    costs = {peer: run(peer_script("text", how, train, test)) for peer, how in scripts.items()}
    work = bench.scratch()
    try:
        costs["fastText"] = run(*fasttext(folder, work).steps)
    except PeerMissingError as reason:
        skipped.add(f"Skipped: {reason}.")
    remove(work)  # each of its models takes 800 MB
    return {peer: accuracy(cost, test) for peer, cost in costs.items()}


def _cut_into_words(original, folder):
    for path in original.iterdir():
        rows = (line.split("\t", 1) for line in lines_of(path))
        lines = (f"{label}\t{' '.join(rjieba.cut(text))}\n" for label, text in rows)
        (folder / path.name).write_text("".join(lines), "utf-8")


def _calibration_error(probabilities, right):
    bins = np.minimum(np.multiply(probabilities, _BINS).astype(int), _BINS - 1)
    return np.abs(np.bincount(bins, np.subtract(probabilities, right))).sum() / len(right)


def _mean(results, column):
    return mean(results[name][column] for name in SETS)


def _by_set(results, style):
    columns = max(results.values(), key=len)
    everywhere = [column for column in columns if all(column in row for row in results.values())]
    rows = results | {"mean": {column: _mean(results, column) for column in everywhere}}
    table(
        ("Set", *columns),
        [
            (name, *(format(row[column], style) if column in row else "" for column in columns))
            for name, row in rows.items()
        ],
    )


PARTS = {"text": text}
