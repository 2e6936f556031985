"""Several labels a document: accuracy and time beside a scikit-learn script and fastText."""

from collections import Counter
from statistics import mean

import numpy as np

from tests.benchmarks.bench import PeerMissingError, expect, lines_of, remove
from tests.benchmarks.measure import Job, peer_script, run
from tests.benchmarks.programs import fasttext_one_against_all
from tests.benchmarks.report import COST_COLUMNS, Target, cost_cells, figures, say, table

SETS = ("nlupp", "cooking", "reuters90")
_PREFIX = "__label__"
_SCRIPT = "scikit-learn script"


def multi_label(bench):
    rows, leads, times = [], {}, {}
    for name in SETS:
        train, test = bench.split(f"multi/{name}")
        truths = _label_sets(test)
        ours, theirs = bench.time(
            bench.whole_job(train, test, "train-svm", reading=["--multi-label"]),
            Job([peer_script("multi_label", train, test)]),
        )
        results = {"`train-svm`": (ours, _answers(ours, 1, 3))}
        for trainer in ("train-nb", "train-nn"):
            cost = run(*bench.whole_job(train, test, trainer, reading=["--multi-label"]).steps)
            results[f"`{trainer}`"] = cost, _answers(cost, 1, 3)
        results[_SCRIPT] = theirs, _answers(theirs, 0, 1)
        try:
            results["fastText"] = _fasttext(bench, train, test)
        except PeerMissingError as reason:
            say(f"Skipped: {reason}.")
        scores = {who: _scores(answers, truths) for who, (_, answers) in results.items()}
        for who, (cost, _) in results.items():
            rows.append((name, who, *(f"{score:.1f}" for score in scores[who]), *cost_cells(cost)))
        leads[name] = scores["`train-svm`"][0] - scores[_SCRIPT][0]
        times[name] = ours.wall / theirs.wall
    say("Test figures, %. A time covers reading, training and predicting.")
    table(("Set", "Tool", "Micro F1", "Macro F1", "Precision at 1", *COST_COLUMNS), rows)
    figures(
        *((f"Lead over the script on {name}", leads[name], Target("≥", 0)) for name in SETS),
        ("Mean lead", mean(leads.values()), Target("≥", 1)),
        *((f"Time over the script's on {name}", times[name], Target("≤", 1)) for name in SETS),
    )


def _label_sets(path):
    return [
        {word.removeprefix(_PREFIX) for word in line.split() if word.startswith(_PREFIX)}
        for line in lines_of(path)
    ]


def _answers(cost, likeliest, verdict):
    """Each row's likeliest label and its labels, from these columns."""
    return [(row[likeliest], set(filter(None, row[verdict].split(",")))) for row in cost.rows]


def _fasttext(bench, train, test):
    """Its threshold is the one that is best on the test file, which flatters it."""
    work = bench.scratch()
    cost = run(*fasttext_one_against_all(train, test, work).steps)
    remove(work)
    words = [line.replace(_PREFIX, "").split() for (line,) in cost.rows]
    ranked = [list(zip(each[::2], map(float, each[1::2]), strict=True)) for each in words]

    def answers(threshold):
        return [(top[0][0], {label for label, p in top if p >= threshold}) for top in ranked]

    truths = _label_sets(test)
    return cost, max(map(answers, np.geomspace(0.005, 0.9, 30)), key=lambda a: _scores(a, truths))


def _scores(answers, truths):
    """Micro F1, macro F1 over the labels that are true or given, and precision at 1."""
    expect("predictions", len(answers), len(truths))
    right, either, firsts = Counter(), Counter(), 0
    for (first, given), true in zip(answers, truths, strict=True):
        right.update(given & true)
        either.update([*given, *true])
        firsts += first in true
    macro = mean(2 * right[label] / either[label] for label in either)
    return 200 * right.total() / either.total(), 100 * macro, 100 * firsts / len(truths)


PARTS = {"multi-label": multi_label}
