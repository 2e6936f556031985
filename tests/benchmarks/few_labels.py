"""Few labels: what unlabelled rows, a sentence encoder, `suggest` and attribute columns gain."""

import csv
import json
import shutil
from collections import Counter
from functools import partial
from statistics import mean

import numpy as np

from tests.benchmarks.bench import accuracy, expect, labels_of, lines_of, remove, stored
from tests.benchmarks.measure import Job, dgm, peer_script, run
from tests.benchmarks.report import Target, figures, ratios, say, table

SETS = ("20ng", "r8", "zh_hotel", "zh_thucnews", "mr", "subj", "trec", "sms", "banking77")
SHORT_ENGLISH = SETS[4:]
MANY_CLASSES = ("banking77", "trec", "r8")
ENCODER = "Xenova/all-MiniLM-L6-v2"
_DRAWS = (1, 2, 3)
_A_CLASS, _BATCH = 10, 150  # labels
_TICKET_COLUMNS = "label", "text", "product", "priority"


class Sheet:
    """A corpus's training file as a store without labels, of which copies get some."""

    def __init__(self, bench, name, *options):
        self.train, self.test = bench.split(f"text/{name}")
        self.rows = [line.split("\t", 1) for line in lines_of(self.train)]
        self._work = bench.scratch()
        self._blank, self.store = self._work / "blank", self._work / "store"
        run(dgm("tokenize", self._write(range(len(self.rows)), False), "-s", self._blank, *options))

    def order(self, draw):
        """Draw 0 is the file's own order."""
        numbers = np.arange(len(self.rows))
        return (np.random.default_rng(draw).permutation(numbers) if draw else numbers).tolist()

    def ten_a_class(self, draw=0):
        seen = Counter()

        def is_early(number):
            seen[self.rows[number][0]] += 1
            return seen[self.rows[number][0]] <= _A_CLASS

        return list(filter(is_early, self.order(draw)))

    def label(self, numbers):
        remove(self.store)
        shutil.copytree(self._blank, self.store)
        run(dgm("tokenize", self._write(numbers, True), "-s", self.store))
        expect("labels", sum(stored(self.store)["labels"].values()), len(numbers))

    def training(self, *options, trainer="train-svm"):
        return dgm(trainer, "-s", self.store, *options)

    def score(self, *options, trainer="train-svm"):
        predicting = dgm("predict", self.test, "-s", self.store)
        return accuracy(run(self.training(*options, trainer=trainer), predicting), self.test)

    def suggested(self, count):
        """The numbers of the rows that `suggest` asks for."""
        asked = run(dgm("suggest", "--top", str(count), "-s", self.store, "--format", "jsonl"))
        return [int(json.loads(line)["id"]) for line in asked.output.split("\n")[:-1]]

    def _write(self, numbers, with_labels):
        rows = ((n, self.rows[n][0] if with_labels else "", self.rows[n][1]) for n in numbers)
        return _write_csv(self._work / "sheet.csv", ("id", "label", "text"), rows)


def unlabelled(bench):
    rows, gains, others, times = [], {}, {}, {}
    for name in SETS:
        sheet, everything = Sheet(bench, name), bench.scratch() / "store"
        draws = []
        for draw in _DRAWS:
            sheet.label(sheet.ten_a_class(draw))
            draws.append(sheet.score("--use-unlabelled") - sheet.score())
        sheet.label(sheet.ten_a_class())
        scores = [
            sheet.score(*options, trainer=trainer)
            for trainer in ("train-svm", "train-nb")
            for options in ((), ("--use-unlabelled",))
        ]
        run(dgm("tokenize", sheet.train, "-s", everything))
        ours, theirs = bench.time(
            *(
                Job([step], partial((store / "model.joblib").unlink, missing_ok=True))
                for step, store in (
                    (sheet.training("--use-unlabelled"), sheet.store),
                    (dgm("train-svm", "-s", everything), everything),
                )
            )
        )
        gains[name], others[name], times[name] = (
            scores[1] - scores[0],
            draws,
            ours.wall / theirs.wall,
        )
        cells = ", ".join(f"{gain:+.1f}" for gain in draws), f"{times[name]:.2f}"
        rows.append((name, *(f"{score:.1f}" for score in scores), *cells))
    say("Test accuracy, %, with the first ten rows of each class labelled.")
    columns = "`train-svm`", "with `--use-unlabelled`", "`train-nb`", "with it"
    table(("Set", *columns, "The SVM's gain on random draws", "Time over all labels'"), rows)
    figures(
        ("Mean gain", mean(gains.values()), Target("≥", 4.5)),
        ("Least gain", min(gains.values()), Target("≥", -3)),
        ("Mean gain on random draws", np.mean(list(others.values())), Target("≥", 4.5)),
        ("Least gain on a random draw", np.min(list(others.values())), Target("≥", -3)),
        ("Longest time over that for all labels", max(times.values()), Target("≤", 3)),
    )


def encoder(bench):
    rows, few, every, leads = [], {}, {}, {}
    for name in SETS:
        sheet, cells = Sheet(bench, name, "--embed", ENCODER), ["", ""]
        if name in SHORT_ENGLISH:
            sheet.label(sheet.ten_a_class())
            alone, few[name] = sheet.score(), sheet.score("--use-unlabelled")
            cells = [f"{alone:.1f}", f"{few[name]:.1f}"]
        sheet.label(sheet.order(0))
        words, every[name] = sheet.score("--encoder-weight", "0"), sheet.score()
        leads[name] = every[name] - words
        rows.append((name, *cells, f"{words:.1f}", f"{every[name]:.1f}"))
    say(f"Test accuracy, %, of `train-svm` with {ENCODER}.")
    columns = (
        "Ten a class",
        "with `--use-unlabelled`",
        "All labels, words alone",
        "with the encoder",
    )
    table(("Set", *columns), rows)
    figures(
        ("banking77, ten a class", few["banking77"], Target("≥", 85)),
        ("Mean, ten a class", mean(few.values()), Target("≥", 76)),
        ("banking77, all labels", every["banking77"], Target("≥", 93.5)),
        ("trec, all labels", every["trec"], Target("≥", 93)),
        ("Least lead over words alone", min(leads.values()), Target("≥", -0.3)),
    )


def encoding(bench):
    train, _ = bench.split("text/banking77")
    store = bench.scratch() / "store"
    job = Job([dgm("tokenize", train, "--embed", ENCODER, "-s", store)], partial(remove, store))
    run(*job.steps)  # which downloads the encoder
    weights = stored(store)["encoder"]["weights"]
    ours, theirs = bench.time(job, Job([peer_script("encoder", ENCODER, weights, train)]))
    expect("vectors", int(theirs.output), stored(store)["documents"])
    ratios("a bare onnxruntime loop", theirs, ("`tokenize --embed`", ours, Target("≤", 1.2)))


def suggest(bench):
    rows, leads = [], {}
    for name in SETS:
        sheet, scores = Sheet(bench, name), []
        for draw in _DRAWS:
            order = sheet.order(draw)
            sheet.label(first := order[:_BATCH])
            before, chosen = sheet.score(), sheet.suggested(_BATCH)
            after = []
            for more in (order[_BATCH : 2 * _BATCH], chosen):
                sheet.label(first + more)
                after.append(sheet.score())
            scores.append((before, *after))
        before, at_random, suggested = np.mean(scores, axis=0)
        leads[name] = suggested - at_random
        rows.append(
            (name, *(f"{each:.1f}" for each in (before, at_random, suggested, leads[name])))
        )
    say(f"Test accuracy, %, of `train-svm`: means of {len(_DRAWS)} draws of the first {_BATCH}.")
    table(("Set", "150 labels", "150 more at random", "150 more by `suggest`", "Lead"), rows)
    figures(
        (
            f"Mean lead on {', '.join(MANY_CLASSES)}",
            mean(map(leads.get, MANY_CLASSES)),
            Target("≥", 2),
        ),
        ("Mean lead on all nine", mean(leads.values()), Target("≥", 2)),
    )


def steps(bench):
    """The steps of `docs/few-labels.md`, each on top of the one before."""
    columns = []
    for name in MANY_CLASSES:
        sheet, scores = Sheet(bench, name, "--embed", ENCODER), []
        for draw in _DRAWS:
            sheet.label(first := sheet.order(draw)[:_BATCH])
            options = [("--encoder-weight", "0"), ("--encoder-weight", "0", "--use-unlabelled")]
            own = [sheet.score(*each) for each in (*options, ("--use-unlabelled",))]
            sheet.label(first + sheet.suggested(_BATCH))
            scores.append([*own, sheet.score("--use-unlabelled")])
        columns.append([f"{score:.1f}" for score in np.mean(scores, axis=0)])
    names = "150 labels", "`--use-unlabelled`", "`--embed`", "150 more by `suggest`"
    say(f"Test accuracy, %, of `train-svm`: means of {len(_DRAWS)} draws of the first {_BATCH}.")
    table(("Step", *MANY_CLASSES), list(zip(names, *columns, strict=True)))


def attributes(bench):
    """No public set has such columns, so these are simulated: one tells a little, one nothing."""
    rows = []
    for name in MANY_CLASSES:
        (train, test), work, scores = bench.split(f"text/{name}"), bench.scratch(), []
        classes, random = sorted(set(labels_of(train))), np.random.default_rng(0)
        sheets = []
        for path, count in ((train, _BATCH), (test, None)):
            lines = lines_of(path)
            lines = [lines[n] for n in random.permutation(len(lines))[:count]] if count else lines
            cells = []
            for label, text in (line.split("\t", 1) for line in lines):
                product = classes.index(label) % 4 if random.random() < 0.5 else random.integers(4)
                cells.append((label, text, "abcd"[product], random.integers(1, 6)))
            sheets.append(_write_csv(work / f"{path.stem}.csv", _TICKET_COLUMNS, cells))
        for columns in ((), ("priority",), ("priority", "product")):
            reading = [word for column in columns for word in ("--attribute-column", column)]
            cost = run(*bench.whole_job(*sheets, "train-svm", reading=reading).steps)
            scores.append(f"{accuracy(cost, test):.1f}")
        rows.append((name, *scores))
    say(
        f"Test accuracy, %, of `train-svm` on {_BATCH} labels, with simulated columns. `priority` "
        "is noise. `product` has four values, and follows the label in half of the rows."
    )
    table(("Set", "Text", "with `priority`", "and `product`"), rows)


def _write_csv(path, header, rows):
    with path.open("w", encoding="utf-8", newline="") as stream:
        csv.writer(stream).writerows([header, *rows])
    return path


PARTS = {
    f"few-labels.{part.__name__}": part
    for part in (unlabelled, encoder, encoding, suggest, steps, attributes)
}
