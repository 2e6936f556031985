"""The peers that are programs of their own."""

import re
from functools import partial

import joblib

from tests.benchmarks.bench import lines_of, remove, require
from tests.benchmarks.measure import Job, Step


class Bogofilter:
    SPAM_CUTOFF = 0.99  # its default

    def __init__(self, bench):
        self._bench = bench
        self._wordlist = bench.scratch() / "wordlist"
        self._command = [require("bogofilter"), "--no-config-file", "-d", self._wordlist]

    def training(self, folder):
        """From nothing, on the Maildirs ham and spam of the folder."""
        steps = [
            Step([*self._command, "-b", flag], self._list(folder / label))
            for flag, label in (("-n", "ham"), ("-s", "spam"))
        ]
        return Job(steps, partial(remove, self._wordlist))

    def scoring(self, folder):
        """It prints a path and a score for each mail, and exits with the last one's verdict."""
        return Step([*self._command, "-b", "-TT"], self._list(folder), codes=(0, 1, 2))

    def scoring_one(self, mail):
        return Step([*self._command, "-TT"], mail, codes=(0, 1, 2))

    def _list(self, folder):
        names = self._bench.scratch() / "names"
        names.write_text("".join(f"{path}\n" for path in sorted(folder.glob("**/cur/*"))))
        return names


def fasttext(folder, work):
    """Train and predict. Its input is prepared as its tutorial advises, and that is not timed."""
    program = require("fasttext")
    for name in ("train", "test"):
        rows = (line.split("\t", 1) for line in lines_of(folder / f"{name}.tsv"))
        lines = (f"__label__{label} {_spaced(text)}\n" for label, text in rows)
        (work / name).write_text("".join(lines), "utf-8")
    options = ["-epoch", 25, "-lr", 0.5, "-wordNgrams", 2, "-thread", joblib.cpu_count()]
    train = [program, "supervised", "-input", work / "train", "-output", work / "model", *options]
    return Job([Step(train), Step([program, "predict", work / "model.bin", work / "test"])])


def fasttext_one_against_all(train, test, work):
    """For several labels a line, with its tutorial's options. It prints 20 probabilities."""
    program = require("fasttext")
    for name, path in (("train", train), ("test", test)):
        pieces = (re.split(r"(__label__\S+)", line) for line in lines_of(path))
        lines = (f"{' '.join(each[1::2])} {_spaced(' '.join(each[::2]))}\n" for each in pieces)
        (work / name).write_text("".join(lines), "utf-8")
    options = ["-epoch", 25, "-lr", 0.5, "-wordNgrams", 2, "-bucket", 200_000, "-dim", 50]
    options += ["-loss", "one-vs-all", "-thread", joblib.cpu_count()]
    fit = [program, "supervised", "-input", work / "train", "-output", work / "model", *options]
    return Job([Step(fit), Step([program, "predict-prob", work / "model.bin", work / "test", 20])])


def _spaced(text):
    return " ".join(re.findall(r"\w+|[^\w\s]", text.lower()))
